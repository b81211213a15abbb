// kgen:801b08e2663d11b6 (a checksum: kgen build will not overwrite edits without --force)
// The groups of an algorithm's stage, and what its methods may ask about a call, exactly as
// kgen/runtime/ports.py has it.
#pragma once

#include "host_memory.h"
#include "host_space.h"
#include "host_target.h"
#include "port_operands.cuh"

// Returns unless the method declines the call.
#define KG_ATTEMPT(...) \
  do { \
    const kgen_status kg_status = (__VA_ARGS__); \
    if (kg_status != KGEN_NOT_BUILT) return kg_status; \
  } while (false)

namespace kg::host {

// A negative index counts from the end.
template <int Most, int Beyond>
struct Padded : Bounded<i64, Most> {
  i64 operator[](i64 index) const {
    const i64 place = index < 0 ? index + this->size() : index;
    return 0 <= place && place < this->size() ? this->begin()[place] : Beyond;
  }
};

// Lays values out as a struct's members are, within `size` bytes.
struct Writer {
  char* bytes;
  size_t size, end = 0;

  template <typename T>
  void add(const T& value) {
    end += -end % alignof(T) + sizeof(T);
    if (end <= size) __builtin_memcpy(bytes + end - sizeof(T), &value, sizeof(T));
  }
};

// A stage's scalars and the address of its error words.
template <typename... Values>
class Packed {
 public:
  explicit Packed(const Values&... values) {
    Writer writer{bytes_, sizeof bytes_};
    (writer.add(values), ...);
    size_ = writer.end;
  }

  Items<char> items() const { return {bytes_, size_}; }

 private:
  char bytes_[8 * sizeof...(Values)] = {};
  size_t size_;
};

template <typename Stage, int Groups>
class MethodWork : public Target {
  static constexpr int kSlots = Stage::Call::kSlots, kOperands = Stage::kMostOperands;
  using GroupSpace = Space<kSlots, kOperands>;

 public:
  using Places = Bounded<int, kOperands>;

  struct Group {
    typename Stage::AxisList axes;
    bool is_apart;
    Places members;  // the operands that may move along it
    Places leads;
  };

  struct GroupFacts {
    i64 place, count, rank, inner;
    Padded<kSlots, 1> extents;
  };

  struct AlongFacts {
    i64 step, pitch, moves, flat, varies, picks, reach;
    Padded<kSlots, 0> strides;
  };

  struct TensorFacts {
    char* data;
    i64 bytes, dtype, size, address, loaded, written, backwards, indexed;
    Padded<kSlots, 1> sizes;
    Padded<kSlots, 0> steps;
    AlongFacts along[Groups];

    const AlongFacts& operator[](const GroupFacts& group) const { return along[group.place]; }
  };

  const Stage& stage;
  const Request& request;
  i64 reach = 0, index_bits = 0;
  GroupFacts groups[Groups] = {};
  Bounded<TensorFacts, kOperands> tensors;

  // Each port's main operand: the first with most bytes, among those that it may be.
  struct {
    const MethodWork& work;
    Items<Places> candidates;

    const TensorFacts& operator[](int port) const {
      const Places& places = candidates.begin()[port];
      const TensorFacts* found = &work.tensors[places[0]];
      for (const int t : places) {
        if (work.tensors[t].bytes > found->bytes) found = &work.tensors[t];
      }
      return *found;
    }
  } ports;

  // `candidates` and `values` must outlive it.
  KG_OUT_OF_LINE MethodWork(const Target& target, const Stage& stage, const Request& request,
                            const Group (&described)[Groups], Items<Places> candidates,
                            std::initializer_list<kgen_dtype> dtypes, Items<char> values = {})
      : Target(target), stage(stage), request(request), ports{*this, candidates}, values_(values) {
    reach = stage.magnitude;
    for (int g = 0; g < Groups; ++g) {
      const GroupSpace& space = spaces_[g] = arranged(described[g]);
      groups[g] = {g, space.count(), space.rank(), space.inner(), {}};
      for (const auto& line : space.lines) groups[g].extents.add(line.extent);
      reach = maximum(reach, space.count());
    }
    for (const kgen_dtype dtype : dtypes) add_facts(tensors.size(), dtype);
    index_bits = reach <= (i64(1) << 31) - (1 << 24) ? 32 : 64;
  }

  char* scratch() const { return stage.call.scratch; }

  // The struct that a kernel takes, with each group padded to its rank by leading axes of 1.
  template <typename Ports>
  Ports bundle() const {
    Ports made{};
    write({reinterpret_cast<char*>(&made), sizeof made}, Type<typename Ports::Space>());
    return made;
  }

  template <typename Kernel, typename... Arguments>
  kgen_status start(Kernel kernel, i64 blocks, i64 threads, i64 shared_bytes,
                    const Arguments&... arguments) const {
    return start_shared(kernel, blocks, threads, shared_bytes, request.stream, arguments...);
  }

 private:
  template <typename Index, int... Ranks>
  void write(Writer writer, Type<kg::Space<Index, Ranks...>>) const {
    for (const TensorFacts& facts : tensors) writer.add(facts.data);
    for (const char byte : values_) writer.add(byte);
    add_layout<Index>(writer, {Ranks...});
  }

  template <typename Index>
  KG_OUT_OF_LINE void add_layout(Writer& writer, const int (&ranks)[Groups]) const {
    for (int g = 0; g < Groups; ++g) {
      const auto& extents = groups[g].extents;
      writer.add(Index(groups[g].count));
      writer.add(Index(extents[-1]));
      writer.add(Index(extents[-2]));
      for (int d = -ranks[g]; d < 0; ++d) writer.add(divisor<Index>(maximum(extents[d], 1)));
    }
    for (int i = 0; i < stage.operands.size(); ++i) {
      for (int g = 0; g < Groups; ++g) {
        for (int d = spaces_[g].rank() - ranks[g]; d < spaces_[g].rank(); ++d) {
          writer.add(Index(d < 0 ? 0 : spaces_[g].lines[d].steps[i]));
        }
      }
    }
    for (const TensorFacts& facts : tensors) {
      for (const i64 step : facts.steps) writer.add(Index(step));
    }
  }

  KG_OUT_OF_LINE GroupSpace arranged(const Group& group) const {
    GroupSpace given, space;
    for (const int slot : stage.call.slots(group.axes)) {
      const i64 extent = stage.call.extent(slot);
      if (extent == 0) return space.lines.add({}).extent = 0, space;
      if (extent == 1 && !group.is_apart) continue;
      auto& line = given.lines.add({});
      line.extent = extent;
      for (const int i : group.members) {
        line.steps[i] = extent > 1 ? stage.operands[i].strides[slot] : 0;
      }
    }
    int lead = kNone;
    for (const int t : group.leads) {
      const auto moves = [&](const auto& line) { return line.steps[t] != 0; };
      if (lead == kNone && all(given.lines, moves)) lead = t;
    }
    for (auto line : given.lines) {
      line.order = lead == kNone ? 0 : abs(line.steps[lead]);
      const int first = group.leads.size() > 0 ? group.leads[0] : lead;
      if (first != lead && line.steps[first] == 1) line.order = -1;
      space.insert(line);
    }
    if (!group.is_apart) space.merge();
    if (space.rank() == 0) space.lines.add({});
    return space;
  }

  // Whether the operand's indexed positions change along this dimension.
  bool is_steered(int i, const typename GroupSpace::Line& line) const {
    return any(stage.operands[i].depends,
               [&](int source) { return line.steps[source] != 0 || is_steered(source, line); });
  }

  KG_OUT_OF_LINE void add_facts(int t, kgen_dtype dtype) {
    TensorFacts& facts = tensors.add({});
    facts.data = stage.address(t), facts.dtype = dtype;
    facts.bytes = facts.size = stage.buffer(t).view.element_bytes;
    facts.address = i64(reinterpret_cast<u64>(facts.data) % kVectorBytes);
    facts.loaded = (stage.operands[t].use & kLoaded) != 0;
    facts.written = (stage.operands[t].use & kWritten) != 0;
    i64 span = 0, longest_step = 0, indexed_pitch = 0;
    for (const int slot : stage.call.slots(stage.operands[t].indexed)) {
      const i64 size = facts.sizes.add(stage.call.extent(slot));
      const i64 step = facts.steps.add(stage.buffer(t).strides[slot]);
      facts.bytes = capped_product(facts.bytes, size);
      facts.backwards |= step < 0, ++facts.indexed;
      span += abs(step) * (size - 1), longest_step = maximum(longest_step, abs(step));
      indexed_pitch = gcd(indexed_pitch, step);
    }
    span = maximum(span, longest_step);
    for (int g = 0; g < Groups; ++g) {
      span = spaces_[g].span(t, span);
      add_along(t, g, indexed_pitch);
    }
    reach = maximum(reach, span);
  }

  void add_along(int t, int g, i64 pitch) {
    const GroupSpace& space = spaces_[g];
    TensorFacts& facts = tensors[t];
    AlongFacts& along = facts.along[g];
    for (int other = 0; other < Groups; ++other) {
      pitch = gcd(pitch, spaces_[other].pitch(t, other == g ? space.rank() - 1 : kNone));
    }
    along.step = space.step(t), along.pitch = pitch, along.flat = true;
    along.varies = is_steered(t, space.lines.last());
    i64 inner = space.count();
    for (const auto& line : space.lines) {
      const i64 stride = along.strides.add(line.steps[t]);
      inner /= maximum(line.extent, 1);
      along.flat &= line.extent == 1 || stride == i128(along.step) * inner;
      along.moves |= stride != 0, along.picks |= is_steered(t, line);
      facts.backwards |= stride < 0;
      if (stride != 0) facts.bytes = capped_product(facts.bytes, line.extent);
    }
    const i64 vector = gcd(gcd(kVectorBytes / facts.size, facts.address / facts.size), pitch);
    along.reach = along.varies ? -1 : along.step == 1 ? vector : along.step != 0;
  }

  Items<char> values_;
  GroupSpace spaces_[Groups];
};

}  // namespace kg::host
