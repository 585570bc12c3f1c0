#include "cli/source.h"
#include "report/event_list.h"

namespace latescope {
namespace {

class Events : public CliCommand {
 public:
  void declare(Options& options) override {
    source_.declare(options);
    options.list("--type", "TYPE,...", "Only these, as in mark,switch",
                 [this](const std::string& text) -> Result<> {
                   LS_LET(types, parse_event_types(text));
                   types_ |= types;
                   return {};
                 });
    options.flag("--json", options_.json, "Print one JSON object a line");
  }

  Result<int> run(const std::vector<std::string>& launch) override {
    LS_LET(source, source_.open(launch, options_.json, Needs::kEvents));
    options_.range = source.range;
    if (types_.any()) options_.types = types_;
    LS_LET(warnings, list_events(source.trace, options_, print));
    for (const std::string& warning : warnings) tell(warning);
    return 0;
  }

 private:
  SourceOptions source_;
  EventListOptions options_;
  EventTypeSet types_;
};

}  // namespace

std::unique_ptr<CliCommand> make_events() { return std::make_unique<Events>(); }

}  // namespace latescope
