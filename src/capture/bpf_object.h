// One set of kernel programs. Descriptors alone hold it: nothing is pinned, so the kernel removes
// it all however this process ends.
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include <functional>
#include <string>

#include "abi/kernel_files.h"
#include "base/fd.h"
#include "bpf/object.h"
#include "capture/kernel_features.h"

namespace latescope {

// "the kernel refused to `what`", with errno and what libbpf said.
Failure refusal(std::string_view what);

class BpfObject {
 public:
  static Result<BpfObject> open(ProgramSet set, const KernelFeatures& features,
                                const std::function<bool(const bpf_program*)>& is_wanted);
  // Sets the options' PID namespace and types.
  Result<> load(ls_options& options);

  bpf_object* get() const { return object_.get(); }
  bpf_map* map(const char* name) const { return bpf_object__find_map_by_name(get(), name); }
  bpf_program* program(const char* name) const {
    return bpf_object__find_program_by_name(get(), name);
  }
  Result<Mapping> share(const char* name, size_t size, int flags = 0) const {
    return Mapping::of(bpf_map__fd(map(name)), size, flags);
  }

  // Returns the program's result, or 0 if it could not run.
  template <class Argument = uint64_t>
  uint32_t run(const char* name, Argument argument = {}) const {
    bpf_test_run_opts options{};
    options.sz = sizeof options;
    options.ctx_in = &argument;
    options.ctx_size_in = sizeof argument;
    return bpf_prog_test_run_opts(bpf_program__fd(program(name)), &options) == 0 ? options.retval
                                                                                 : 0;
  }
  // All that an iterator writes.
  Result<std::string> iterate(const char* name) const;

  // These run the programs of bpf/names.h.
  // Without a compiler's suffix such as ".isra.0" or ".cold"; empty if no function is there.
  std::string function_at(uint64_t address) const;
  // From the root of its tree; empty if it is gone.
  std::string path_of(ls_cgroup cgroup) const;
  // Valid until the next of these; null if it is gone.
  const ls_answer* look_up(const ls_inode& inode) const {
    return run("name_inode", inode) != 0 ? &answer() : nullptr;
  }

 private:
  const ls_answer& answer() const { return *answer_.at<ls_answer>(); }

  Handle<bpf_object, bpf_object__close> object_;
  Fd types_;
  uint32_t word_type_ = 0;
  uint32_t registers_type_ = 0;
  Mapping answer_;
};

}  // namespace latescope
