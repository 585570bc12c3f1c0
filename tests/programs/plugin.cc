// A library with a marker, for a program that has none.
#include <latescope.h>

extern "C" void plugin_mark(int value) { LATESCOPE_MARK("plugin", value); }
