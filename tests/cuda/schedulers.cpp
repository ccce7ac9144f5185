// The GPU's schedulers, as host code: each schedule covers its iteration space within the limits of the device.
#include "support/test.hpp"
#include "weft/cuda/schedule/impl/map.hpp"
#include "weft/cuda/schedule/impl/resident.hpp"
#include "weft/cuda/schedule/impl/thread_per_row.hpp"
#include "weft/cuda/schedule/partition.hpp"
#include "weft/plan/plan.hpp"

namespace test::cuda_schedulers {
namespace {

namespace cuda = detail::cuda;
using detail::LoopNest;
using Matrix = View<cpu, 2, const float>;

constexpr int vector_size = 4;
constexpr cuda::Limits h100{132, 227 << 10, 228 << 10, 1 << 10, 50 << 20};
constexpr cuda::Limits small_gpu{3, 64 << 10, 64 << 10, 0, 64 << 10};

/// A matrix whose elements are never read.
Matrix make_matrix(std::int64_t row_count, std::int64_t column_count) {
  alignas(16) static constexpr float origin = 0;
  return view<cpu>(&origin, Shape{row_count, column_count});
}

/// Calls `check(loops)` on the only phase of `e`.
void with_loop_nest(const auto& e, const std::function<void(LoopNest&)>& check) {
  detail::with_program(e, [&](const detail::Program& program) {
    std::vector<detail::Decision> decisions(program.size());
    std::vector<detail::Access> accesses(program.size());
    const detail::Plan plan(program, decisions);
    REQUIRE(plan.fusion_groups.size() == 1);
    LoopNest loops(plan, 0, detail::Box::of(program.space(plan.fusion_groups[0].anchor)), accesses);
    check(loops);
  });
}

/// Calls `check(x, limits)` for aligned and unaligned sizes from 1 to millions, on a large and a small GPU.
void for_each_matrix(const std::function<void(const Matrix&, const cuda::Limits&)>& check) {
  const Sizes sizes{1, 2, 3, 4, 12, 17, 32, 100, 256, 1000, 1025, 4096, 50257, 262144, 4194305};
  for (const cuda::Limits& limits : {h100, small_gpu}) {
    for (const std::int64_t row_count : sizes) {
      for (const std::int64_t column_count : sizes) {
        CAPTURE(limits.sm_count, row_count, column_count);
        if (row_count * column_count < std::int64_t{1} << 34) check(make_matrix(row_count, column_count), limits);
      }
    }
  }
}

cuda::ReduceSchedule schedule_general(const LoopNest& loops, const cuda::Limits& limits) {
  const cuda::ReduceTraits traits{vector_size, 4, 8, loops.writes_elements ? 4 : 0, false, true};
  return cuda::schedule_reduce(loops, cuda::choose_vectorization(loops, vector_size), traits, limits);
}

constexpr int register_steps = 8;

/// For `x - max(x)`, whose slots are `x`, `x`, the maximum and the output.
std::optional<cuda::ReduceSchedule> schedule_in_registers(const LoopNest& loops, const cuda::Limits& limits) {
  static constexpr std::array equal_slots{-1, 1, -1, -1};
  const cuda::ResidentTraits traits{vector_size, register_steps, 4, true, register_steps, equal_slots};
  return cuda::schedule_resident(loops, cuda::choose_vectorization(loops, vector_size), traits, limits);
}

void check_launch_limits(const cuda::ReduceSchedule& schedule, const LoopNest& loops, const cuda::Limits& limits) {
  const int block_size = schedule.rows * schedule.row_threads;
  CHECK(block_size <= cuda::max_block);
  CHECK(block_size % cuda::warp_threads == 0);
  CHECK(schedule.shared_bytes <= limits.shared_per_block);
  CHECK(schedule.tiles * schedule.rows >= schedule.vectorization.rows.all_thread_tiles(loops.outer));
  CHECK(schedule.block_group_count >= 1);
  CHECK(schedule.block_group_count * schedule.block_group_size <= INT32_MAX);
}

TEST_CASE("a map's tiles cover its elements, with no empty tile") {
  for_each_matrix([](const Matrix& x, const cuda::Limits& limits) {
    const auto check = [&](LoopNest& loops) {
      constexpr int depth = 2;
      const cuda::MapSchedule schedule = cuda::schedule_map(loops, vector_size, depth, false, limits);
      const std::int64_t width = schedule.vectorization.elements.thread_tiles,
                         height = schedule.vectorization.rows.all_thread_tiles(loops.outer);
      CHECK(schedule.x * schedule.y <= cuda::usual_block);
      CHECK(schedule.tiles_x == detail::ceil_div(width, schedule.x));
      CHECK(schedule.tiles_y == detail::ceil_div(height, schedule.y));
      CHECK(width * height * vector_size * depth >= x.numel());
    };
    with_loop_nest(x + x, check);
    with_loop_nest(x + x[0], check);
    with_loop_nest(x + transpose(make_matrix(x.size(1), x.size(0))), check);
  });
}

TEST_CASE("a reduction's threads cover its rows, and blocks that wait for each other are all resident") {
  for_each_matrix([](const Matrix& x, const cuda::Limits& limits) {
    const auto check = [&](const LoopNest& loops) {
      const cuda::ReduceSchedule schedule = schedule_general(loops, limits);
      check_launch_limits(schedule, loops, limits);
      const std::int64_t elements_per_thread =
          std::int64_t{schedule.thread_tiles} * schedule.steps * (schedule.vectorization.outer ? 1 : vector_size);
      CHECK(elements_per_thread * schedule.row_threads * schedule.block_group_size >= loops.inner.numel);
      CHECK(schedule.cooperative == (schedule.block_group_size > 1 && loops.writes_elements));
      if (schedule.block_group_size == 1) return;
      const int blocks_per_sm = std::min(cuda::max_block / (schedule.rows * schedule.row_threads),
                                         limits.shared_per_sm / (schedule.shared_bytes + limits.shared_reserved + 1));
      CHECK(schedule.block_group_count * schedule.block_group_size <=
            std::int64_t{limits.sm_count} * std::max(blocks_per_sm, 1));
      CHECK(schedule.partial_bytes <= cuda::max_partial_bytes);
    };
    with_loop_nest(sum<0>(x), check);
    with_loop_nest(sum<1>(x), check);
    with_loop_nest(x - max<0>(x, keepdims), check);
    with_loop_nest(x - max<1>(x, keepdims), check);
  });
}

TEST_CASE("partitions cover each element once, with offsets that fit") {
  const Matrix x = make_matrix(37, 1001), z = make_matrix(1001, 37);
  constexpr std::int64_t max_offset = 5000;
  with_loop_nest(x + transpose(z), [&](const LoopNest& loops) {
    std::vector<int> visit_counts(x.numel());
    cuda::for_each_partition(loops, max_offset, [&](const LoopNest& part) {
      const std::int64_t width = part.inner.sizes[0], height = part.outer.sizes[0];
      CHECK(part.numel() == width * height);
      for (const detail::Access& access : part.accesses)
        CHECK(access.inner[0] * (width - 1) + access.outer[0] * (height - 1) <= max_offset);
      const detail::Access& output = part.accesses.back();
      for (std::int64_t i = 0; i < part.numel(); ++i)
        ++visit_counts.at((output.origin + i % width * output.inner[0] + i / width * output.outer[0]) / sizeof(float));
    });
    CHECK(visit_counts == std::vector<int>(x.numel(), 1));
  });
  with_loop_nest(sum(x), [&](const LoopNest& loops) { CHECK(!cuda::find_oversized_axis(loops, max_offset)); });
}

TEST_CASE("only a leaf that has an element at every index is staged") {
  const Matrix x = make_matrix(100, 1000);
  const Tensor<cpu, 1, std::int64_t> indices(Shape{100});
  const auto count_staged = [](const auto& operand) {
    const auto shared = exp(operand);
    int staged_count = -1;
    with_loop_nest(shared - max<1>(shared, keepdims),
                   [&](const LoopNest& loops) { staged_count = schedule_general(loops, h100).staged_count; });
    return staged_count;
  };
  CHECK(count_staged(x) == 1);
  CHECK(count_staged(concat<1>(slice<1>(x, 500, 1000), slice<1>(x, 0, 500))) == 0);
  CHECK(count_staged(take(x, indices)) == 0);
}

TEST_CASE("a register-resident row fits its threads, and only a whole GPU uses clusters") {
  for_each_matrix([](const Matrix& x, const cuda::Limits& limits) {
    with_loop_nest(x - max<1>(x, keepdims), [&](const LoopNest& loops) {
      const auto schedule = schedule_in_registers(loops, limits);
      const bool has_clusters = limits.sm_count == h100.sm_count;
      const int max_row_length =
          (has_clusters ? cuda::max_cluster : 1) * cuda::max_block * register_steps * vector_size;
      if (x.size(1) > 1) CHECK(schedule.has_value() == (x.size(1) <= max_row_length));
      if (!schedule) return;
      check_launch_limits(*schedule, loops, limits);
      if (schedule->vectorization.outer) CHECK(schedule->rows * schedule->row_threads == cuda::usual_block / 2);
      CHECK(schedule->block_group_size <= (has_clusters ? cuda::max_cluster : 1));
      CHECK(std::int64_t{schedule->row_threads} * schedule->block_group_size * register_steps *
                (schedule->vectorization.outer ? 1 : vector_size) >=
            x.size(1));
    });
  });
}

TEST_CASE("short rows take a thread each, and few long rows take many blocks") {
  const auto is_thread_per_row = [](const auto& e) {
    bool chosen = false;
    with_loop_nest(e, [&](const LoopNest& loops) {
      const auto schedule = cuda::schedule_thread_per_row(loops, cuda::choose_vectorization(loops, vector_size), h100);
      chosen = schedule.has_value();
      if (schedule) check_launch_limits(*schedule, loops, h100);
    });
    return chosen;
  };
  CHECK(is_thread_per_row(sum<1>(make_matrix(1 << 20, 3))));
  CHECK(is_thread_per_row(sum<0>(make_matrix(64, 1 << 20))));
  CHECK(!is_thread_per_row(sum<1>(make_matrix(1 << 20, 64))));
  CHECK(!is_thread_per_row(sum<0>(make_matrix(64, 256))));

  with_loop_nest(sum<1>(make_matrix(2, 1 << 24)), [](const LoopNest& loops) {
    const cuda::ReduceSchedule schedule = schedule_general(loops, h100);
    CHECK(schedule.block_group_count * schedule.block_group_size >= h100.sm_count);
  });
  with_loop_nest(sum<1>(make_matrix(1 << 16, 1024)),
                 [](const LoopNest& loops) { CHECK(schedule_general(loops, h100).block_group_size == 1); });
}

}  // namespace
}  // namespace test::cuda_schedulers
