// A mutex for the declaration headers, where <mutex> would slow every file's build.
#pragma once

#include <pthread.h>

namespace weft::detail {

class Mutex {
 public:
  Mutex() = default;
  Mutex(const Mutex&) = delete;
  Mutex& operator=(const Mutex&) = delete;

  /// The result is stable only while the process has one thread, as after `fork`.
  bool is_locked() { return pthread_mutex_trylock(&mutex_) != 0 || pthread_mutex_unlock(&mutex_) != 0; }

 private:
  friend class Lock;

  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
};

class Lock {
 public:
  explicit Lock(Mutex& mutex) : mutex_(&mutex.mutex_) { pthread_mutex_lock(mutex_); }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() { pthread_mutex_unlock(mutex_); }

 private:
  pthread_mutex_t* mutex_;
};

}  // namespace weft::detail
