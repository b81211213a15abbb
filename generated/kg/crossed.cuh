// kgen:e76c6cc3bb9bcae5 (a checksum: kgen build will not overwrite edits without --force)
// Reductions along the rows of a matrix, along its columns and over all of it, in one reading.
//
// A team walks down a strip of the matrix, a sheet at a time. What it finds of a row is complete
// after each sheet, and what it finds of a column at the end of the strip. If other strips have
// parts of the same result, those wait in scratch memory for a second launch.
#pragma once

#include "sheet.cuh"

namespace kg::sheet {

// A reduction of the value that the port of terms hands over in this place.
template <int Term, Kind Which>
struct Of {};

template <typename Terms, typename Places, typename... Reductions>
struct Several;

template <typename Terms, int... Places, int... Term, Kind... Which>
struct Several<Terms, Numbers<Places...>, Of<Term, Which>...> {
  Tuple<Accumulator<Which, typename Terms::template Handed<Term>, typename Terms::Index>...> each;

  // Along one line of a thread's terms, or along all.
  template <int Over, typename Loaded>
  KG_DEVICE void take(const Loaded& loaded, int line = 0) {
    (get<Places>(each).take(typename Loaded::template Values<Term, Over>{loaded, line}), ...);
  }

  KG_DEVICE void merge(const Several& other) {
    (get<Places>(each).merge(get<Places>(other.each)), ...);
  }

  template <typename Site>
  KG_DEVICE void finish(const Site& site, i64 length) const {
    site.template run<batch, 1>(one_lane(result_of<Which>(get<Places>(each), length))...);
  }

  template <typename T>
  static KG_DEVICE Lanes<T, 1> one_lane(T value) {
    Lanes<T, 1> lanes;
    lanes[0] = value;
    return lanes;
  }
};

// A thread's part of one sheet of terms.
template <typename Place, typename Port>
struct SheetOfTerms {
  static constexpr int slow = Place::Plan::slow, fast = Place::Plan::fast;
  static constexpr int height = Place::template Along<slow>::items;
  static constexpr int width = Place::template Along<fast>::items;
  static constexpr int vec = Place::template Along<fast>::vec;
  using Site = typename Port::Site;

  const Place& place;
  decltype(Site().template run<fast, vec>()) runs[height][width / vec];

  KG_DEVICE SheetOfTerms(const Place& where, const Port& port) : place(where) {
    decltype(Site().template load<fast, vec>()) loaded[height][width / vec];
    #pragma unroll
    for (int run = 0; run < height * width / vec; ++run) {
      loaded[run % height][run / height] = site(port, run).template load<fast, vec>();
    }
    #pragma unroll
    for (int run = 0; run < height * width / vec; ++run) {
      runs[run % height][run / height] = site(port, run).finish(loaded[run % height][run / height]);
    }
  }

  KG_DEVICE Site site(const Port& port, int run) const {
    return place.site(port, cell_at<slow>(run % height, run / height * vec));
  }

  template <int Term, int Over>
  struct Values {
    const SheetOfTerms& sheet;
    int line;

    template <typename Use>
    KG_DEVICE void operator()(Use use) const {
      const Place& place = sheet.place;
      #pragma unroll
      for (int item = 0; item < (Over & slow ? height : 1) * (Over & fast ? width : 1); ++item) {
        const int down = Over & slow ? item % height : line;
        const int across = Over == cells ? item / height : Over == fast ? item : line;
        if (!place.template has<slow>(down) || !place.template has<fast>(across)) continue;
        use(get<Term>(sheet.runs[down][across / vec])[across % vec],
            Over == slow ? place.template position<slow>(down)
                         : place.template position<fast>(across));
      }
    }
  };
};

// Along each side, the number of strips that share a result.
template <typename Index>
struct Strips {
  Index along_rows, along_columns;

  template <int Sides>
  KG_DEVICE Index count() const {
    return (Sides & rows ? along_rows : 1) * (Sides & columns ? along_columns : 1);
  }
};

struct NoTally {
  static constexpr bool exists = false;
};

// The reductions whose results one port takes.
template <typename Terms, typename Port, typename... Reductions>
struct Tally {
  static constexpr bool exists = true;
  static constexpr int kept = sides_of<Port>, over = cells ^ kept;
  using Found = Several<Terms, NumbersBelow<sizeof...(Reductions)>, Reductions...>;
  using Index = typename Port::Index;

  Port port;
  Index parts;  // of each result
  i64 results, length;
  Found* partials;  // part by part, so that a team's stores fill whole sectors

  // Takes its place in the scratch memory.
  template <typename Space>
  KG_DEVICE Tally(const Port& own, const Space& space, Strips<Index> strips, char*& scratch)
      : port(own), parts(strips.template count<over>()) {
    partials = reinterpret_cast<Found*>(scratch);
    const i64 height = space.template count<rows>(), width = space.template count<columns>();
    length = (over & rows ? height : 1) * (over & columns ? width : 1);
    results = space.template count<batch>() * (kept == rows ? height : kept == columns ? width : 1);
    if (parts > 1) scratch += (results * parts * sizeof(Found) + 15) / 16 * 16;
  }

  template <typename Place>
  KG_DEVICE void put(const Place& place, int item, Index part, const Found& found) const {
    if (!place.template writes<kept>({item, item})) return;
    i64 result = place.number;
    if constexpr (kept != single) {
      result = result * place.template count<kept>() + place.template position<kept>(item);
    }
    if (parts > 1) {
      partials[part * results + result] = found;
    } else {
      found.finish(place.site(port, {item, item}), length);
    }
  }

  // A power of two of neighbouring threads merge each result's parts. `thread` counts from the
  // first warp of these results, and is left counting from the one after them.
  template <typename Space>
  KG_DEVICE void merge_parts(const Space& space, i64& thread) const {
    if (parts == 1) return;
    const int lanes = parts > 32 && results < 2048 ? 32 : parts > 4 ? 4 : 1;
    const i64 own = thread, threads = (results * lanes + 31) / 32 * 32;
    thread -= threads;
    if (own < 0 || own >= threads) return;
    const i64 result = lesser(own / lanes, results - 1);
    Found found{};
    #pragma unroll 8
    for (Index part = own % lanes; part < parts; part += lanes) {
      found.merge(partials[part * results + result]);
    }
    for (int flip = 1; flip < lanes; flip *= 2) found.merge(from_lane(found, flip));
    if (own != result * lanes) return;
    if constexpr (kept == single) {
      found.finish(port.at(space.template locate<batch>(Index(result))), length);
    } else {
      const i64 count = space.template count<kept>();
      found.finish(port.at(space.template locate<batch>(Index(result / count)),
                           space.template locate<kept>(Index(result % count))),
                   length);
    }
  }
};

template <typename Terms, typename... Reductions, typename Port, typename Space, typename Index>
KG_DEVICE auto tally(const Port& port, const Space& space, Strips<Index> strips, char*& scratch) {
  return Tally<Terms, Port, Reductions...>(port, space, strips, scratch);
}

template <typename Own, bool Exists = Own::exists>
struct FoundBy {
  using type = typename Own::Found;
};
template <typename Own>
struct FoundBy<Own, false> {
  using type = NoTally;
};

// `tallies` are for each row, each column and the whole. A strip is `sheets` sheets long.
template <typename Plan, typename Space, typename Terms, typename... Tallies, typename Index>
KG_DEVICE void walk_strip(const Space& space, const Terms& terms, const Tuple<Tallies...>& tallies,
                          Strips<Index> strips, Index sheets) {
  constexpr int slow = Plan::slow, fast = Plan::fast;
  using Slow = typename Plan::template Along<slow>;
  using Fast = typename Plan::template Along<fast>;
  using Where = Place<Plan, Space>;
  using Lines = type_at<slow - 1, Types<Tallies...>>;  // each lies across the strip
  using Posts = type_at<fast - 1, Types<Tallies...>>;  // and each of these runs down it
  using Whole = type_at<2, Types<Tallies...>>;

  const Index each = strips.template count<cells>(), teams = space.template count<batch>() * each;
  const Index team = lesser(Where::team(), teams - 1), strip = team % each;
  const Index down = strip / strips.template count<fast>();
  const Index across = strip % strips.template count<fast>();
  Where place{space, Where::team() < teams, team / each, 0, 0};
  place.template first<fast>() = across * (Fast::threads * Fast::items);
  const bool is_empty = space.template count<rows>() == 0 || space.template count<columns>() == 0;

  typename FoundBy<Posts>::type posts[Fast::items] = {};
  typename FoundBy<Whole>::type whole[1] = {};
  for (Index sheet = 0; sheet < sheets; ++sheet) {
    place.template first<slow>() = (down * sheets + sheet) * (Slow::threads * Slow::items);
    if (Plan::teams == 1 && place.template first<slow>() >= place.template count<slow>()) break;
    typename FoundBy<Lines>::type lines[Slow::items] = {};
    if (!is_empty) {
      const SheetOfTerms<Where, Terms> loaded(place, terms);
      if constexpr (Lines::exists) {
        #pragma unroll
        for (int at = 0; at < Slow::items; ++at) lines[at].template take<fast>(loaded, at);
      }
      if constexpr (Posts::exists) {
        #pragma unroll
        for (int at = 0; at < Fast::items; ++at) posts[at].template take<slow>(loaded, at);
      }
      if constexpr (Whole::exists) whole[0].template take<cells>(loaded);
    }
    if constexpr (Lines::exists) {
      merge<Plan, fast>(lines);
      #pragma unroll
      for (int item = 0; item < Slow::items; ++item) {
        get<slow - 1>(tallies).put(place, item, across, lines[item]);
      }
    }
  }
  if constexpr (Posts::exists) {
    merge<Plan, slow>(posts);
    #pragma unroll
    for (int item = 0; item < Fast::items; ++item) {
      get<fast - 1>(tallies).put(place, item, down, posts[item]);
    }
  }
  if constexpr (Whole::exists) {
    merge<Plan, fast>(whole);
    merge<Plan, slow>(whole);
    get<2>(tallies).put(place, 0, strip, whole[0]);
  }
}

template <typename Space, typename... Tallies>
KG_DEVICE void merge_strips(const Space& space, const Tuple<Tallies...>& tallies) {
  i64 thread = i64(blockIdx.x) * blockDim.x + threadIdx.x;
  using All = Types<Tallies...>;
  if constexpr (type_at<2, All>::exists) get<2>(tallies).merge_parts(space, thread);
  if constexpr (type_at<1, All>::exists) get<1>(tallies).merge_parts(space, thread);
  if constexpr (type_at<0, All>::exists) get<0>(tallies).merge_parts(space, thread);
}

}  // namespace kg::sheet
