// plugin_host LIBRARY: for each line of input, loads the library, calls it and unloads it.
#include <dlfcn.h>

#include <iostream>
#include <string>

int main(int /*argc*/, char** argv) {
  std::cout << "ready" << std::endl;
  for (int value = 0; std::cin >> value;) {
    void* library = dlopen(argv[1], RTLD_NOW);
    if (library == nullptr) return 1;
    reinterpret_cast<void (*)(int)>(dlsym(library, "plugin_mark"))(value);
    dlclose(library);
    std::cout << "done " << value << std::endl;
  }
}
