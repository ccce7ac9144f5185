// Keeps a group's ranks in step. Before each collective, and on leaving, every rank tells the others what it is doing.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstring>
#include <tuple>
#include <vector>

#include "weft/core/deferred.hpp"
#include "weft/core/ref.hpp"
#include "weft/distributed/collective.hpp"
#include "weft/distributed/watchdog.hpp"

namespace weft::detail::distributed {

/// How long a failing rank waits for the others to fail too, and then how long its handlers have to report the error.
inline constexpr std::chrono::seconds grace{2};

WEFT_PROCESS_WIDE inline constinit std::atomic<bool> job_is_ending = false;

/// Ends this process, on which the launcher ends the rest. A destructor cannot see the exception that is passing, so
/// this lets it travel on to a handler first. A normal exit waits for the thread.
WEFT_PROCESS_WIDE WEFT_COLD inline void end_job_soon(int rank, const Where& where) {
  job_is_ending = true;
  static const std::jthread exit_thread([message = text(where, ": rank ", rank, " left this group by an exception")] {
    std::this_thread::sleep_for(grace);
    end_job(message);
  });
}

inline bool mpi_has(int (*reached)(int*)) {
  int flag = 0;
  reached(&flag);
  return flag != 0;
}

class Membership final : public Counted {
 public:
  WEFT_COLD Membership(MPI_Comm parent, double timeout_seconds, const Where& where)
      : watchdog(timeout_seconds), where_(where) {
    if (mpi_has(MPI_Finalized)) throw Error(where, "Group: MPI has been finalized");
    if (parent == MPI_COMM_NULL) throw Error(where, "Group: the communicator is null");
    if (!(timeout_seconds > 0))
      throw Error(where, "Group: timeout_seconds is " + std::to_string(timeout_seconds) + ", but must be positive");
    const Watchdog::Scope timed(watchdog, "the construction of a Group", where);
    if (int provided = 0; !mpi_has(MPI_Initialized)) {
      MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
      std::atexit([] { mpi_has(MPI_Finalized) || MPI_Finalize(); });
    }
    MPI_Comm_dup(parent, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);  // after a transport error, ranks cannot agree on anything
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    notes_.resize(size);
    // MPI_Finalize deletes this attribute first, so a rank that finalizes early also takes its leave.
    const auto on_delete = [](MPI_Comm, int, void* self, void*) { return static_cast<Membership*>(self)->leave(); };
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key_, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, key_, this);
  }

  ~Membership() override {
    if (mpi_has(MPI_Finalized)) return;
    MPI_Comm_delete_attr(MPI_COMM_SELF, key_);
    MPI_Comm_free_keyval(&key_);
  }

  /// Runs `prepare`, and returns on every rank or throws on every rank: nothing that can fail may come after it.
  void agree(const std::string& call, Sizes shape, FunctionRef<void()> prepare, const Where& where) {
    if (!ended_.empty()) throw Error(where, text(call, ": ", ended_));
    std::exception_ptr own;
    try {
      if (in_capture) throw Error(where, "a collective cannot be captured in a graph");
      prepare();
    } catch (...) {
      own = std::current_exception();
    }
    const Watchdog::Scope timed(watchdog, text("rank ", rank, "'s wait for the other ranks to call ", call), where);
    MPI_Request request = tell(own ? State::failed : State::ready, call, shape);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    judge(own, call, where);
  }

  Watchdog watchdog;  ///< declared before `nccl`, whose destructor uses it
  MPI_Comm comm = MPI_COMM_NULL;
  int rank = 0, size = 0;
  Ref<Counted> nccl;  ///< made by the first collective on a GPU, so that files that nvcc does not compile need no NCCL

 private:
  enum class State : char { ready, failed, leaving, unwinding };

  struct Note {
    State state;
    char call[63];
    char shape[64];  ///< a shape's sizes have at most 25 digits in all
  };

  MPI_Request tell(State state, const std::string& call = {}, Sizes shape = {}) {
    Note& note = notes_[rank] = {state, {}, {}};
    call.copy(note.call, sizeof note.call - 1);
    describe(shape).copy(note.shape, sizeof note.shape - 1);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, notes_.data(), sizeof note, MPI_BYTE, comm, &request);
    return request;
  }

  /// The first rank whose note passes `test`, or `size`.
  int first(auto test) const { return static_cast<int>(std::ranges::find_if(notes_, test) - notes_.begin()); }

  WEFT_OUTLINE void judge(const std::exception_ptr& own, const std::string& call, const Where& where) {
    if (const int gone = first([](const Note& note) { return note.state >= State::leaving; }); gone < size)
      ended_ = text("rank ", gone, " has left the group");
    if (own) std::rethrow_exception(own);
    if (!ended_.empty()) throw Error(where, text(call, ": ", ended_));
    if (const int failed = first([](const Note& note) { return note.state == State::failed; }); failed < size)
      throw Error(where, text(call, ": rank ", failed, " could not take part, and has thrown the reason"));

    const Note& model = notes_[0];
    if (const int odd = first([&](const Note& note) { return std::strcmp(note.call, model.call) != 0; }); odd < size)
      throw Error(where, text("rank 0 calls ", model.call, ", but rank ", odd, " calls ", notes_[odd].call));
    if (const int odd = first([&](const Note& note) { return std::strcmp(note.shape, model.shape) != 0; });
        odd < size) {
      throw ShapeError(where,
                       text(call, ": rank 0 has shape ", model.shape, ", but rank ", odd, " has ", notes_[odd].shape));
    }
  }

  /// An exception that takes only some ranks out of the group ends the job, since the rest may be waiting for them.
  /// Otherwise there is no timeout, because one rank may have any amount of its own work left.
  WEFT_COLD int leave() {
    if (job_is_ending) return MPI_SUCCESS;
    if (ended_.empty()) {
      const bool unwinding = std::uncaught_exceptions() > exceptions_;
      const auto deadline = std::chrono::steady_clock::now() + grace;
      MPI_Request request = tell(unwinding ? State::unwinding : State::leaving);
      int done = 0;
      while (!done && (!unwinding || std::chrono::steady_clock::now() < deadline))
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
      if (!done || (unwinding && first([](const Note& note) { return note.state != State::unwinding; }) < size)) {
        // MPI may still write to the notes, and NCCL could wait for ever.
        std::ignore = new std::pair(std::move(notes_), std::move(nccl));
        end_job_soon(rank, where_);
        return MPI_SUCCESS;
      }
      ended_ = "MPI has been finalized";
    }
    return MPI_Comm_free(&comm);
  }

  Where where_;
  int exceptions_ = std::uncaught_exceptions();
  int key_ = MPI_KEYVAL_INVALID;
  std::vector<Note> notes_;
  std::string ended_;  ///< why the group can no longer be used
};

}  // namespace weft::detail::distributed
