// kgen:621f70b916bb6862 (a checksum: kgen build will not overwrite edits without --force)
// A loop whose state a team of threads holds from its first step to its last.
//
// A value is a `Held`: each thread has those of its own cells, and one that varies along fewer
// sides is repeated in all the threads that need it.
#pragma once

#include "sheet.cuh"

namespace kg::sheet {

// `slot` is its place among the steps that are loaded together.
template <typename Index>
struct Step {
  Index number;
  int slot;
};

// Inputs are loaded Ahead steps at a time, while the steps before them run. If the plan leaves
// its items open, values are `spilled`: they lie in the block's own part of the scratch memory.
template <typename Plan, typename Space, int Ahead>
struct Sheet : Place<Plan, Space> {
  using Index = typename Space::Index;
  using Step = sheet::Step<Index>;
  static constexpr int ahead = Ahead;
  template <int Side>
  static constexpr int most_items = Plan::template Along<Side>::items;
  static constexpr bool spills = most_items<rows> == 0;

  int row_items, column_items;
  char* unused;

  template <int Side>
  KG_DEVICE int items() const {
    return !spills ? most_items<Side> : Side == rows ? row_items : column_items;
  }

  // Calls `work` for each of the thread's cells along these sides; or, in `Runs`, for each run.
  template <int Sides, bool Runs = false, typename Work>
  KG_DEVICE void visit(Work work) const {
    constexpr int down = Runs && along<Sides> == rows ? vec<Sides> : 1;
    constexpr int across = Runs && along<Sides> == columns ? vec<Sides> : 1;
    #pragma unroll
    for (int row = 0; row < (Sides & rows ? items<rows>() : 1); row += down) {
      #pragma unroll
      for (int column = 0; column < (Sides & columns ? items<columns>() : 1); column += across) {
        work(Cell{row, column});
      }
    }
  }

  // The side along which a value's runs lie, and their length.
  template <int Sides>
  static constexpr int along = Sides & Plan::fast ? Plan::fast : Sides;
  template <int Sides>
  static constexpr int vec = Sides == single ? 1 : Plan::template Along<along<Sides>>::vec;

  template <int Sides>
  static KG_DEVICE Cell in_run(Cell first, int lane) {
    if (along<Sides> == rows) return {first.row + lane, first.column};
    return {first.row, first.column + lane};
  }

  template <int Sides>
  static constexpr int most_cells =
      (Sides & rows ? most_items<rows> : 1) * (Sides & columns ? most_items<columns> : 1);

  template <int Sides>
  static KG_DEVICE int number_of(Cell cell, int width = most_items<columns>) {
    return (Sides & rows ? cell.row : 0) * (Sides & columns ? width : 1) +
           (Sides & columns ? cell.column : 0);
  }
};

template <typename T, int Sides, typename Sheet, bool Spilled = Sheet::spills && Sides != single>
struct Held {
  T values[Sheet::template most_cells<Sides>];

  KG_DEVICE explicit Held(Sheet&) {}
  KG_DEVICE T& operator[](Cell cell) { return values[Sheet::template number_of<Sides>(cell)]; }
  KG_DEVICE T operator[](Cell cell) const { return values[Sheet::template number_of<Sides>(cell)]; }
};

template <typename T, int Sides, typename Sheet>
struct Held<T, Sides, Sheet, true> {
  T* values;
  int width;

  KG_DEVICE explicit Held(Sheet& sheet)
      : values(reinterpret_cast<T*>(sheet.unused) + threadIdx.x), width(sheet.column_items) {
    const i64 count = i64(Sides & rows ? sheet.row_items : 1) * (Sides & columns ? width : 1);
    sheet.unused += count * Sheet::Plan::threads * sizeof(T);
  }
  KG_DEVICE T& operator[](Cell cell) const {
    return values[i64(Sheet::template number_of<Sides>(cell, width)) * Sheet::Plan::threads];
  }
};

template <int Sides, typename Sheet, typename Formula>
KG_DEVICE auto each(Sheet& sheet, Formula formula) {
  Held<decltype(formula(Cell())), Sides, Sheet> result(sheet);
  sheet.template visit<Sides>([&](Cell cell) { result[cell] = formula(cell); });
  return result;
}

template <typename T, int Sides, typename Sheet, typename Next>
KG_DEVICE void carry(Sheet& sheet, Held<T, Sides, Sheet>& state, const Next& next) {
  sheet.template visit<Sides>([&](Cell cell) { state[cell] = next[cell]; });
}

// The threads that share a reduction, for an accumulator that merges by itself.
template <typename Plan, int Over>
struct Sharers {
  i64 length;

  template <typename Found, int Count>
  static KG_DEVICE void merge_all(Found (&found)[Count]) {
    if constexpr ((Over & Plan::fast) != 0) sheet::merge<Plan, Plan::fast>(found);
    if constexpr ((Over & Plan::slow) != 0) sheet::merge<Plan, Plan::slow>(found);
  }

  template <typename Found>
  KG_DEVICE Found merge(const Found& own) const {
    Found found[] = {own};
    merge_all(found);
    return found[0];
  }
};

template <int Over, typename Sheet, typename Formula>
struct TermsOf {
  const Sheet& sheet;
  const Formula& formula;
  int line;

  template <typename Use>
  KG_DEVICE void operator()(Use use) const {
    sheet.template visit<Over>([&](Cell own) {
      const Cell cell{Over & rows ? own.row : line, Over & columns ? own.column : line};
      if ((Over & rows) && !sheet.template has<rows>(cell.row)) return;
      if ((Over & columns) && !sheet.template has<columns>(cell.column)) return;
      use(formula(cell), Over == rows ? sheet.template position<rows>(cell.row)
                                      : sheet.template position<columns>(cell.column));
    });
  }
};

// Over some sides of a formula that varies along those and the Kept ones.
template <Kind Which, int Over, int Kept, typename Sheet, typename Formula>
KG_DEVICE auto reduce(Sheet& sheet, Formula formula) {
  using Found = Accumulator<Which, decltype(formula(Cell())), typename Sheet::Index>;
  const Sharers<typename Sheet::Plan, Over> sharers{
      i64(Over & rows ? sheet.template count<rows>() : 1) *
      (Over & columns ? sheet.template count<columns>() : 1)};
  Held<decltype(result_of<Which>(Found(), 0)), Kept, Sheet> result(sheet);

  constexpr int together = Sheet::spills ? 1 : Sheet::template most_cells<Kept>;
  const int lines = Kept == single ? 1 : sheet.template items<Kept == rows ? rows : columns>();
  for (int first = 0; first < lines; first += together) {
    Found found[together] = {};
    #pragma unroll
    for (int line = 0; line < together; ++line) {
      const TermsOf<Over, Sheet, Formula> terms{sheet, formula, first + line};
      if constexpr (Found::sweeps_twice) {
        found[line].whole(terms, sharers);
      } else {
        found[line].take(terms);
      }
    }
    if constexpr (!Found::sweeps_twice) sharers.merge_all(found);
    #pragma unroll
    for (int line = 0; line < together; ++line) {
      result[Cell{first + line, first + line}] = result_of<Which>(found[line], sharers.length);
    }
  }
  return result;
}

template <typename Sheet, typename Port>
KG_DEVICE auto fetch(Sheet& sheet, const Port& port, typename Sheet::Index step = 0) {
  constexpr int sides = sides_of<Port>, vec = Sheet::template vec<sides>;
  Held<typename Port::template Handed<>, sides, Sheet> result(sheet);
  sheet.template visit<sides, true>([&](Cell first) {
    const auto site = sheet.site(port, first, step);
    const auto lanes = site.template run<Sheet::template along<sides>, vec>();
    #pragma unroll
    for (int lane = 0; lane < vec; ++lane) {
      result[Sheet::template in_run<sides>(first, lane)] = lanes[lane];
    }
  });
  return result;
}

// A port that is read at every step, in order.
template <typename Sheet, typename Port, bool Prefetched = (Sheet::ahead > 1)>
struct Stream {
  Sheet& sheet;
  Port port;

  KG_DEVICE Stream(Sheet& own, const Port& source) : sheet(own), port(source) {}
  KG_DEVICE auto at(typename Sheet::Step step) { return fetch(sheet, port, step.number); }
};

template <typename Sheet, typename Port>
struct Stream<Sheet, Port, true> {
  using Index = typename Sheet::Index;
  static constexpr int sides = sides_of<Port>, ahead = Sheet::ahead;
  static constexpr int along = Sheet::template along<sides>, vec = Sheet::template vec<sides>;

  struct Loads {
    decltype(typename Port::Site().template load<along, vec>())
        runs[ahead][Sheet::template most_cells<sides>];  // at the first cell of each run
  };

  Sheet& sheet;
  Port port;
  Loads now, next;

  KG_DEVICE Stream(Sheet& own, const Port& source) : sheet(own), port(source) { load(0); }

  KG_DEVICE void load(Index first) {
    #pragma unroll
    for (int slot = 0; slot < ahead; ++slot) {
      const Index step = lesser<Index>(first + slot, sheet.template count<steps>() - 1);
      sheet.template visit<sides, true>([&](Cell cell) {
        next.runs[slot][Sheet::template number_of<sides>(cell)] =
            sheet.site(port, cell, step).template load<along, vec>();
      });
    }
  }

  KG_DEVICE auto at(typename Sheet::Step step) {
    if (step.slot == 0) {
      now = next;
      load(step.number + ahead);  // past the end too: after a branch, the thread would wait here
    }
    Held<typename Port::template Handed<>, sides, Sheet> result(sheet);
    sheet.template visit<sides, true>([&](Cell first) {
      const auto& loaded = now.runs[step.slot][Sheet::template number_of<sides>(first)];
      const auto lanes = sheet.site(port, first, step.number).finish(loaded);
      #pragma unroll
      for (int lane = 0; lane < vec; ++lane) {
        result[Sheet::template in_run<sides>(first, lane)] = lanes[lane];
      }
    });
    return result;
  }
};

template <typename Sheet, typename Port>
KG_DEVICE auto stream(Sheet& sheet, const Port& port) { return Stream<Sheet, Port>(sheet, port); }

template <int Sides, typename T, int Own, typename Sheet>
KG_DEVICE auto run_of(const Held<T, Own, Sheet>& held, Cell first) {
  Lanes<T, Sheet::template vec<Sides>> lanes;
  #pragma unroll
  for (int lane = 0; lane < Sheet::template vec<Sides>; ++lane) {
    lanes[lane] = held[Sheet::template in_run<Sides>(first, lane)];
  }
  return lanes;
}

template <typename Sheet, typename Port, typename... Values>
KG_DEVICE void put(Sheet& sheet, const Port& port, typename Sheet::Step step,
                   const Values&... values) {
  constexpr int sides = sides_of<Port>;
  sheet.template visit<sides, true>([&](Cell first) {
    if (!sheet.template writes<sides>(first)) return;
    sheet.site(port, first, step.number)
        .template run<Sheet::template along<sides>, Sheet::template vec<sides>>(
            run_of<sides>(values, first)...);
  });
}

template <typename Sheet, typename Port, typename... Values>
KG_DEVICE void put_final(Sheet& sheet, const Port& port, const Values&... values) {
  put(sheet, port, {}, values...);
}

// With no branch between the steps that are loaded together, one can overlap the next.
template <typename Sheet, typename Body>
KG_DEVICE void for_steps(Sheet& sheet, Body body) {
  const auto count = sheet.template count<steps>();
  char* const unused = sheet.unused;
  typename Sheet::Index first = 0;
  #pragma unroll 1
  for (; first + Sheet::ahead <= count; first += Sheet::ahead) {
    #pragma unroll
    for (int slot = 0; slot < Sheet::ahead; ++slot) body({first + slot, slot});
    sheet.unused = unused;
  }
  #pragma unroll
  for (int slot = 0; slot < Sheet::ahead - 1; ++slot) {
    if (first + slot < count) body({first + slot, slot});
  }
}

// A sheet has all of each side that is among Whole, and otherwise as much as its plan says.
template <typename Plan, int Whole, int Ahead, typename Ports>
KG_DEVICE void run_loop(const Ports& ports, void* scratch, i64 bytes_per_block) {
  using Own = Sheet<Plan, typename Ports::Space, Ahead>;
  using Index = typename Ports::Index;
  using Rows = typename Plan::template Along<rows>;
  using Columns = typename Plan::template Along<columns>;
  const auto& space = ports.space;
  const auto pieces = [](Index count, int each) { return (count + each - 1) / each; };
  const int row_items = !Own::spills ? Rows::items
                        : Whole & rows ? pieces(space.template count<rows>(), Rows::threads) : 1;
  const int column_items =
      !Own::spills ? Columns::items
      : Whole & columns ? pieces(space.template count<columns>(), Columns::threads) : 1;
  const int height = Rows::threads * row_items, width = Columns::threads * column_items;
  const Index down = Whole & rows ? 1 : pieces(space.template count<rows>(), height);
  const Index across = Whole & columns ? 1 : pieces(space.template count<columns>(), width);
  const Index teams = space.template count<batch>() * down * across;

  const auto formula = ports.formula();
  Index wanted = Own::team();
  do {
    const Index team = lesser(wanted, teams - 1);
    Own sheet{{space, wanted < teams, team / across / down, team / across % down * height,
               team % across * width},
              row_items, column_items, static_cast<char*>(scratch) + blockIdx.x * bytes_per_block};
    formula(sheet, ports);
  } while (Own::spills && (wanted += gridDim.x) < teams);
}

}  // namespace kg::sheet
