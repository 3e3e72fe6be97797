// The threads that run handlers' tasks. The pool of parallel loops can't: a task runs while the
// handler that scheduled it goes on, and may wait for other tasks.

#ifndef HLOX_XLA_PJRT_FFI_TASKS_H_
#define HLOX_XLA_PJRT_FFI_TASKS_H_

namespace xla::ffi {

int TaskThreadCount();
void ScheduleTask(void (*task)(void* data), void* data);

}  // namespace xla::ffi

#endif  // HLOX_XLA_PJRT_FFI_TASKS_H_
