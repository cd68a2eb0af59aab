// The sanitizers' settings. They are linked in, since many tests give the program an environment of its own.

/// The usual status, 1, is also cudaplan's "no". The leak checker cannot work under strace; the fuzzers use
/// it.
extern "C" const char* __asan_default_options() {  // NOLINT(bugprone-reserved-identifier): ASan names it.
  return "exitcode=86:handle_sigill=1:detect_leaks=0:malloc_context_size=2";
}
