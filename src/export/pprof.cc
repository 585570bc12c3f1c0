// The field numbers are those of pprof's profile.proto.
#include <fcntl.h>
#include <zlib.h>

#include "export/exports.h"
#include "export/message.h"

namespace latescope {
namespace {

// clang-format off
namespace field {
enum Profile { kSampleType = 1, kSample, kMapping, kLocation, kFunction, kString, kTimeNanos = 9, kDurationNanos, kPeriodType, kPeriod };
enum ValueType { kType = 1, kUnit };
enum Sample { kLocationIds = 1, kValues, kLabel };
enum Label { kKey = 1, kText };
enum Mapping { kId = 1, kFile = 5, kBuildId, kHasFunctions, kHasFiles, kHasLines, kHasInlines };
enum Location { kMappingId = 2, kAddress, kLine };
enum Line { kFunctionId = 1, kLineNumber };
enum Function { kName = 2, kSourceFile = 4 };
}  // namespace field
// clang-format on

class PprofWriter {
 public:
  explicit PprofWriter(const Dictionary& dictionary) : dictionary_(dictionary) { string(""); }

  void add_type(int number, std::string_view type, std::string_view unit) {
    const std::array ids{string(type), string(unit)};
    Message(profile_, number).number(field::kType, ids[0]).number(field::kUnit, ids[1]);
  }

  void add_sample(const Profile::Key& key, const std::vector<uint64_t>& values) {
    std::vector<uint64_t> locations;
    for (const StackId stack : {key.stacks.kernel, key.stacks.user}) {
      for (const PlaceId place : dictionary_.places_of(stack)) locations.push_back(location(place));
    }
    if (!key.note.empty() || locations.empty())
      locations.push_back(note(key.note.empty() ? kUnknownFrame : key.note));
    const std::array label{string("thread"), string(dictionary_.text(key.thread))};
    Message sample(profile_, field::kSample);
    sample.add_packed_uint64(field::kLocationIds, locations.begin(), locations.end());
    sample.add_packed_uint64(field::kValues, values.begin(), values.end());
    if (label[1] != 0)
      Message(sample, field::kLabel).number(field::kKey, label[0]).number(field::kText, label[1]);
  }

  Message& profile() { return profile_; }
  const std::string& bytes() const { return bytes_; }

 private:
  // Numbers things from 1, and has `write` define each as it is first met.
  template <class Key, class Write>
  static uint64_t id_of(absl::flat_hash_map<Key, uint64_t>& ids, Key key, Write write) {
    const auto [entry, is_new] = ids.try_emplace(std::move(key), ids.size() + 1);
    const uint64_t id = entry->second;
    if (is_new) write(id);
    return id;
  }

  uint64_t string(std::string_view text) {
    return id_of(strings_, std::string(text),
                 [&](uint64_t) { profile_.text(field::kString, text); }) -
           1;
  }

  uint64_t function(std::string_view name, std::string_view file) {
    const std::pair key(string(name), string(file));
    return id_of(functions_, key, [&](uint64_t id) {
      Message(profile_, field::kFunction)
          .number(field::kId, id)
          .number(field::kName, key.first)
          .number(field::kSourceFile, key.second);
    });
  }

  uint64_t mapping(const Place& place) {
    const std::pair key(
        string(place.origin == Origin::kKernel ? "[kernel]" : dictionary_.text(place.module)),
        string(dictionary_.text(place.build_id)));
    return id_of(mappings_, key, [&](uint64_t id) {
      Message mapping(profile_, field::kMapping);
      mapping.number(field::kId, id)
          .number(field::kFile, key.first)
          .number(field::kBuildId, key.second);
      // Or pprof looks for the binary, to name it all again.
      for (const int has :
           {field::kHasFunctions, field::kHasFiles, field::kHasLines, field::kHasInlines})
        mapping.number(has, 1);
    });
  }

  uint64_t location(PlaceId at) {
    return id_of(locations_, static_cast<uint64_t>(at), [&](uint64_t id) {
      const Place& place = dictionary_.place(at);
      std::vector<uint64_t> functions;
      functions.reserve(place.symbols.size());
      for (const Place::Symbol& symbol : place.symbols) {
        functions.push_back(function(dictionary_.function(symbol), dictionary_.text(symbol.file)));
      }
      const uint64_t module = mapping(place);
      Message location(profile_, field::kLocation);
      location.number(field::kId, id)
          .number(field::kMappingId, module)
          .number(field::kAddress, place.address);
      for (size_t i = 0; i < functions.size(); ++i) {
        Message(location, field::kLine)
            .number(field::kFunctionId, functions[i])
            .number(field::kLineNumber, place.symbols[i].line);
      }
    });
  }

  uint64_t note(std::string_view text) {
    const uint64_t named = function(text, "");
    return id_of(locations_, ~named, [&](uint64_t id) {
      Message location(profile_, field::kLocation);
      Message(location.number(field::kId, id), field::kLine).number(field::kFunctionId, named);
    });
  }

  const Dictionary& dictionary_;
  std::string bytes_;
  Message profile_{bytes_};
  absl::flat_hash_map<std::string, uint64_t> strings_;
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, uint64_t> functions_;
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, uint64_t> mappings_;
  absl::flat_hash_map<uint64_t, uint64_t> locations_;
};

}  // namespace

Result<Warnings> export_pprof(const TraceReader& trace, const ProfileQuestion& question, int fd) {
  LS_LET(result, profile(trace, question));
  const auto period = static_cast<uint64_t>(trace.sample_period());
  const bool has_time = question.off_cpu || period != 0;
  PprofWriter writer(trace.dictionary());
  writer.add_type(field::kSampleType, question.off_cpu ? "waits" : "samples", "count");
  if (has_time)
    writer.add_type(field::kSampleType, question.off_cpu ? "delay" : "cpu", "nanoseconds");
  if (has_time && !question.off_cpu) {
    writer.add_type(field::kPeriodType, "cpu", "nanoseconds");
    writer.profile().number(field::kPeriod, period);
  }
  const Nanos from = std::clamp(question.range.from, trace.start(), trace.end());
  writer.profile()
      .number(field::kTimeNanos, trace.wall_time(from))
      .number(field::kDurationNanos, std::clamp(question.range.to, from, trace.end()) - from);
  for (const auto& [key, weight] : result.stacks) {
    std::vector<uint64_t> values{weight.count};
    if (has_time) values.push_back(question.off_cpu ? weight.ns : weight.count * period);
    writer.add_sample(key, values);
  }

  gzFile file = gzdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "wb1");
  const bool written = gzfwrite(writer.bytes().data(), writer.bytes().size(), 1, file) == 1;
  if (gzclose(file) != Z_OK || !written) return fail_errno("cannot write");
  return std::move(result.warnings);
}

}  // namespace latescope
