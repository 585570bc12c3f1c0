#include "capture/bpf_object.h"

#include <sys/stat.h>

#include <climits>
#include <cstdio>

#include "capture/kernel_types.h"

namespace latescope {
namespace {

// libbpf explains a failure only through its log.
std::string libbpf_log;

int keep_libbpf_warning(libbpf_print_level level, const char* format, va_list arguments) {
  char* line = nullptr;
  if (level != LIBBPF_WARN || vasprintf(&line, format, arguments) < 0) return 0;
  libbpf_log += Handle<char, free>(line).get();
  return 0;
}

}  // namespace

Failure refusal(std::string_view what) {
  constexpr size_t kShown = 800;
  Failure failure = fail_errno("the kernel refused to {}", what);
  std::string& message = failure.value().message;
  if (failure.value().code == EPERM) {
    message +=
        ".\nThis process has the capabilities, so something else forbids BPF: a user namespace, a "
        "container's seccomp profile, a security module or kernel lockdown. Record from the host.";
  } else {
    message += ".\nLatescope needs Linux 6.1 or later, with CONFIG_BPF_EVENTS. libbpf said:\n" +
               libbpf_log.substr(libbpf_log.size() - std::min(libbpf_log.size(), kShown));
  }
  return failure;
}

Result<BpfObject> BpfObject::open(ProgramSet set, const KernelFeatures& features,
                                  const std::function<bool(const bpf_program*)>& is_wanted) {
  libbpf_set_print(keep_libbpf_warning);
  const std::string_view bytes = bpf_object_bytes(set, features.function_id("bpf_rdonly_cast") > 0);
  BpfObject self;
  self.object_.reset(bpf_object__open_mem(bytes.data(), bytes.size(), nullptr));
  if (!self.object_) return refusal("open the tracing programs");
  LS_LET(types, types_used(features.types(), *bpf_object__btf(self.get())));
  self.types_ = std::move(types);
  const std::string path = self.types_.path();
  bpf_object_open_opts options{};
  options.sz = sizeof options;
  options.btf_custom_path = path.c_str();
  self.object_.reset(bpf_object__open_mem(bytes.data(), bytes.size(), &options));
  if (!self.object_) return refusal("open the tracing programs");
  self.word_type_ = features.struct_id("timespec64");
  self.registers_type_ = features.struct_id("pt_regs");
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, self.get()) {
    bpf_program__set_autoload(program, is_wanted(program));
  }
  return self;
}

Result<> BpfObject::load(ls_options& options) {
  struct stat pid_namespace {};
  if (stat("/proc/self/ns/pid", &pid_namespace) != 0) return fail_errno("this needs /proc");
  options.pid_namespace = pid_namespace.st_ino;
  options.word_type = word_type_;
  options.registers_type = registers_type_;
  if (bpf_map__set_initial_value(map(".rodata.options"), &options, sizeof options) != 0 ||
      bpf_object__load(get()) != 0) {
    return refusal("load the tracing programs");
  }
  types_ = Fd();
  LS_LET(answer, share(".data.answer", sizeof(ls_answer)));
  answer_ = std::move(answer);
  return {};
}

Result<std::string> BpfObject::iterate(const char* name) const {
  const Handle<bpf_link, bpf_link__destroy> link(bpf_program__attach_iter(program(name), nullptr));
  const Fd iterator(link ? bpf_iter_create(bpf_link__fd(link.get())) : -1);
  if (!iterator) return refusal("list its tasks");
  return read_all(iterator.get());
}

std::string BpfObject::function_at(uint64_t address) const {
  if (run("name_address", address) == 0) return "";
  // It gives an address that it cannot name as a number, and a module's name after a space.
  const std::string_view name = answer().text;
  return std::string(name.starts_with("0x") ? "" : name.substr(0, name.find_first_of(". ")));
}

std::string BpfObject::path_of(ls_cgroup cgroup) const {
  std::string path;
  for (; cgroup.node != 0 && path.size() < PATH_MAX && run("name_cgroup", cgroup) != 0;
       cgroup = answer().parent_cgroup) {
    if (answer().parent_cgroup.node == 0) return path.empty() ? "/" : path;
    path.insert(0, std::string("/") + answer().text);
  }
  return "";
}

}  // namespace latescope
