// The process's one thread for compiling while other code serves. More would not help, since the
// compiler holds the GIL.

#ifndef HLOX_JIT_KERNELS_BACKGROUND_COMPILER_H_
#define HLOX_JIT_KERNELS_BACKGROUND_COMPILER_H_

#include <functional>

namespace jit {

// Returns false, and drops the job, if many are waiting already or the process is exiting.
bool CompileInBackground(std::function<void()> job);

// These wait for the compiler, so call them without the GIL.
void AwaitBackgroundCompilations();
// Lets the running job end, and starts no other until the next call.
void PauseBackgroundCompilations();
void ResumeBackgroundCompilations();
// Drops the jobs that haven't started, joins the thread, and refuses later jobs.
void StopBackgroundCompilations();

}  // namespace jit

#endif  // HLOX_JIT_KERNELS_BACKGROUND_COMPILER_H_
