// The definitions for plan/materialize.hpp.
#pragma once

#include "weft/plan/hazards.hpp"
#include "weft/plan/materialize.hpp"
#include "weft/plan/shared_results.hpp"

namespace weft::detail {

WEFT_DEFINITION std::optional<Where> find_operand_writer(const Program& program) {
  for (int slot = 0; slot < program.size(); ++slot) {
    const Source& source = *program.sources[slot];
    if (program.slots[slot].role != Role::leaf || !source.storage || source.storage->version() <= source.version)
      continue;
    if (source.storage->may_have_aborted_write_since(source.version)) continue;
    const Region region = program.region(slot);
    if (region.span() == 0) continue;
    // Only a write of the whole storage overlaps a region with no bytes in it.
    const Region operand = program.has_tight_region(slot) ? region : Region();
    if (const auto writer = source.storage->find_writer(source.version, operand)) return writer;
  }
  return std::nullopt;
}

WEFT_DEFINITION void check_operands(const Program& program, const Where& where) {
  if (const auto writer = find_operand_writer(program)) {
    throw Error(where,
                text("an operand was written at ", *writer,
                     ", after this expression was built; use eval(e) for the old values or live(e) for the new"));
  }
}

/// Whether a leaf of `program` itself reads `region` of `storage`.
inline bool reads_directly(const Program& program, const Storage& storage, const Region& region) {
  for (int slot = 0; slot < program.size(); ++slot) {
    const Source& source = *program.sources[slot];
    if (program.slots[slot].role == Role::leaf && source.storage && source.storage->may_overlap(storage) &&
        program.region(slot).overlaps(region))
      return true;
  }
  return false;
}

WEFT_DEFINITION bool reads(const Program& program, const Storage& storage, const Region& region) {
  bool found = reads_directly(program, storage, region);
  OperandVisitor([&](const Program& operand) {
    found = found || reads_directly(operand, storage, region);
  }).visit(program);
  return found;
}

WEFT_DEFINITION bool reads(const ExternalOp& external_op, const Storage& storage, const Region& region) {
  bool found = false;
  external_op.visit_operands([&](const Program& operand) { found = found || reads(operand, storage, region); });
  return found;
}

WEFT_DEFINITION CheckTime get_unchecked_start(const Program& program, bool counts_external_ops) {
  CheckTime start = never;
  const auto add_leaves = [&](const Program& reader) {
    for (int slot = 0; slot < reader.size(); ++slot) {
      const Source& source = *reader.sources[slot];
      if (reader.slots[slot].role == Role::leaf && source.storage)
        start = std::min(start, get_unchecked_start(*source.storage));
    }
  };
  add_leaves(program);
  OperandVisitor([&](const Program& operand) {
    add_leaves(operand);
    if (counts_external_ops && !operand.guards.empty()) start = std::min(start, advance_check_clock());
  }).visit(program);
  return start;
}

/// Whether the external op of `slot` can do without a buffer: its result goes to the statement's one destination, and
/// is updated there.
WEFT_OUTLINE inline bool goes_to_destination(const Program& program, int slot) {
  const int output = program.last_output;
  const SlotInfo& info = program.slots[slot];
  for (int other = 0; other < output; ++other) {
    if (other != slot && program.slots[other].materialized) return false;
  }
  if (program.slots[output].first != 0 || program.slots[output].indirections > 0 || !program.guards.empty() ||
      program.is_conditional || info.scope != output || info.indirections > 0 ||
      info.bytes != program.slots[output].bytes || !is_contiguous(program, output))
    return false;
  const Sizes space = program.space(output);
  const Storage* storage = program.sources[output]->storage.get();
  return is_whole_result(*program.sources[slot], Sizes(last_first(space)).first(space.size()), info.bytes) &&
         (storage == nullptr || !reads(program, *storage, program.region(output)));
}

WEFT_DEFINITION bool run_shortcut(std::span<const Source> sources, FunctionRef<bool()> try_shortcut) {
  const SharedResults shared_results(sources);
  return std::ranges::none_of(sources, SharedResults::contains) && try_shortcut();
}

WEFT_DEFINITION void materialize(Program& program, std::vector<Source>& results, const Memory& memory,
                                 const Where& where) {
  const SharedResults shared_results(program);
  results.resize(program.size());
  check_operands(program, where);  // before an external op writes to the destination
  for (int slot = 0; slot < program.size() && (!program.guards.empty() || program.unchecked_start != never); ++slot) {
    const Storage* storage = program.sources[slot]->storage.get();
    if (program.slots[slot].role == Role::output && storage != nullptr)
      program.read_its_outputs |= reads(program, *storage, program.region(slot));
  }
  for (int slot = 0; slot < program.size(); ++slot) {
    if (!program.slots[slot].materialized) continue;
    const Source& source = *program.sources[slot];
    Source& result = results[slot];
    result.version = Source::live;
    const ExternalOp& external_op = external_op_of(source);
    const bool is_live = source.version == Source::live;
    const auto run_into_buffer = [&] {
      Source buffer{memory.allocate(external_op.get_result_bytes(), where), Source::live, {}};
      buffer.layout.origin = address_of(buffer.storage->data());
      if (external_op.get_result_bytes() > 0) {
        ++counters.temporaries;
        external_op.run(buffer, is_live, where);
      }
      return buffer.storage;
    };
    // A live use and a plain one have different stale-operand checks, so they do not share a result.
    const int first = find_first_use(program, slot);
    if (first != slot && program.sources[first]->version == source.version) {
      result.storage = results[first].storage;
    } else if (SharedResults::contains(source)) {
      result.storage = SharedResults::get_result(source, run_into_buffer);
    } else if (external_op.get_result_bytes() > 0 && goes_to_destination(program, slot)) {
      const Source& destination = *program.sources[program.last_output];
      external_op.run(destination, is_live, where);
      result = {destination.storage, Source::live, {destination.layout.origin, source.layout.strides}};
      continue;
    } else {
      result.storage = run_into_buffer();
    }
    result.layout = {source.layout.origin + address_of(result.storage->data()), source.layout.strides};
  }
  for (int slot = 0; slot < program.size(); ++slot) {
    if (program.slots[slot].materialized) program.sources[slot] = &results[slot];
  }
}

}  // namespace weft::detail
