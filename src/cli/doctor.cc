#include "capture/doctor.h"

#include <absl/strings/str_replace.h>

#include "cli/command.h"
#include "report/json.h"

namespace latescope {
namespace {

std::string as_text(const std::vector<Check>& checks, bool can_record) {
  std::string text;
  for (const Check& check : checks) {
    const char* failed = check.required ? "FAIL" : "no";
    text += fmt::format("{:<5}{:<30}{}\n", check.ok ? "ok" : failed, check.name, check.detail);
    if (!check.ok)
      text += "       remedy: " + absl::StrReplaceAll(check.remedy, {{"\n", "\n       "}}) + '\n';
  }
  return text + (can_record ? "\nLatescope can record here.\n"
                            : "\nLatescope can read traces here, but not record them.\n");
}

std::string as_json(const std::vector<Check>& checks, bool can_record) {
  Json list = Json::array();
  for (const Check& check : checks) {
    list.push_back({{"name", check.name},
                    {"ok", check.ok},
                    {"required", check.required},
                    {"detail", check.detail},
                    {"remedy", check.remedy}});
  }
  return dump({{"schema", kJsonSchema}, {"can_record", can_record}, {"checks", list}}, 2) + '\n';
}

class Doctor : public CliCommand {
 public:
  void declare(Options& options) override {
    options.flag("--json", json_, "Print one JSON document");
  }

  Result<int> run(const std::vector<std::string>& launch) override {
    if (!launch.empty()) return bad_usage("doctor takes no command");
    const std::vector<Check> checks = check_machine();
    const bool can_record =
        std::ranges::all_of(checks, [](const Check& check) { return check.ok || !check.required; });
    LS_TRY(print(json_ ? as_json(checks, can_record) : as_text(checks, can_record)));
    return can_record ? 0 : 1;
  }

 private:
  bool json_ = false;
};

}  // namespace

std::unique_ptr<CliCommand> make_doctor() { return std::make_unique<Doctor>(); }

}  // namespace latescope
