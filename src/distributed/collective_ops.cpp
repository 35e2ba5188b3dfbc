// The collectives as ops. Their gradients are those of the sum of every rank's target, so every rank must take them.
#include <array>
#include <cmath>

#include "distributed/exchange.h"
#include "distributed/journal.h"
#include "ops/builder.h"
#include "ops/host_call.h"
#include "ops/vocabulary.h"

namespace piragua::distributed {
namespace {

using Way = Exchange::Kind;

/// What the ranks of a group call together. Each method emits ops.
struct Collective {
  std::int64_t handle;
  /// The user's call and the shape of its part, for the ranks to compare.
  std::string name;
  Shape shape;
  const Group& group = group_of(handle);

  Value plain(Way way, Value x, std::int64_t peer = 0, Reduction reduction = Reduction::kSum) const {
    return emit("prim.exchange", {x, handle, static_cast<int>(way), static_cast<int>(reduction), peer, name, shape});
  }

  /// MPI has no halves, and narrow integers wrap to the same result from a wider type.
  Value widened(Way way, Value x, std::int64_t peer = 0, Reduction reduction = Reduction::kSum) const {
    const bool is_narrow = x.dtype() < DType::kInt32;
    return cast(plain(way, cast(x, is_narrow ? DType::kInt32 : compute_dtype(x.dtype())), peer, reduction), x.dtype());
  }

  /// MPI leaves open what becomes of NaN, so it travels as a flag beside the numbers.
  Value largest(Value x) const {
    const Value is_nan = not_equal(x, x);
    const Values halves{insert_axis(where(is_nan, -HUGE_VAL, x), 0), insert_axis(cast(is_nan, x.dtype()), 0)};
    const Value both = widened(Way::kAllReduce, concatenate(halves, 0), 0, Reduction::kMax);
    return where(part_of(both, 1) > 0, std::nan(""), part_of(both, 0));
  }

  /// For the three ways that combine.
  Value combined(Way way, Value x, Reduction reduction, std::int64_t peer = 0) const {
    if (is_half(x.dtype())) return cast(combined(way, cast(x, DType::kFloat32), reduction, peer), x.dtype());
    if (reduction == Reduction::kAverage) {
      if (!is_inexact(x.dtype())) fail(ErrorKind::kType, "an average needs floats, not {}", x.dtype());
      return plain(way, x, peer) / group.size();
    }
    if (reduction == Reduction::kSum) return widened(way, x, peer);
    if (is_complex(x.dtype())) fail(ErrorKind::kType, "complex numbers can only be summed or averaged");
    const Value whole = !is_float(x.dtype()) || reduction == Reduction::kProduct
                            ? widened(Way::kAllReduce, x, 0, reduction)
                        : reduction == Reduction::kMax ? largest(x)
                                                       : -largest(-x);
    if (way == Way::kReduceScatter) return part_of(whole, group.rank);
    return way == Way::kReduce ? only_at(peer, whole) : whole;
  }

  /// The other ranks get zeros that depend on `x`, since they must still take part in its gradient.
  Value only_at(std::int64_t peer, Value x) const { return group.rank == peer ? x : flat_in(x, zeros_like(x)); }

  static Shape without_first(const Shape& sizes) { return {sizes.begin() + 1, sizes.end()}; }
  static Value part_of(Value x, int rank) { return reshape(slice_axis(x, 0, rank, 1), without_first(x.shape())); }
};

Reduction reduction_parameter(const Call& op) {
  const std::int64_t number = op.integer("reduction");
  require(number >= 0 && number <= static_cast<int>(Reduction::kAverage), "there is no reduction {}", number);
  return static_cast<Reduction>(number);
}

std::int64_t peer_parameter(const Call& op) {
  const int size = group_of(op.integer("group")).size();
  const std::int64_t peer = op.integer("peer");
  require(peer >= 0 && peer < size, "there is no rank {} in a group of {}", peer, size);
  return peer;
}

Collective collective_called(const Call& op, std::string name, bool has_parts = false) {
  constexpr std::array kReductionNames{"sum", "max", "min", "prod", "avg"};
  const Group& group = group_of(op.integer("group"));
  if (op.def->find("peer") >= 0) name += fmt::format(" rank {}", group.members[peer_parameter(op)]);
  if (op.def->find("reduction") >= 0) {
    name += fmt::format(" ({})", kReductionNames.at(static_cast<int>(reduction_parameter(op))));
  }
  require(!has_parts || op[0].rank() > 0, "it takes a tensor whose first axis has a part for each rank");
  return {op.integer("group"), fmt::format("{} of {}", name, op[0].dtype()),
          has_parts ? Collective::without_first(op[0].shape()) : op[0].shape()};
}

void require_parts(const Collective& collective, Value x) {
  require_equal(x.dim(0), collective.group.size(), "there must be one part for each rank");
}

/// Both ends describe a message alike.
Collective message_called(const Call& op) {
  Collective message{op.integer("group"), std::string(name_of(op[0].dtype())), op[0].shape()};
  require(peer_parameter(op) != message.group.rank, "a rank cannot send to itself");
  return message;
}

Types exchange_types(const Call& op) {
  const OpInfo* origin = Builder::current().origin;
  ensure(!origin || origin->has(kEffect), "an op that holds a collective must be an effect");
  const Way way = static_cast<Way>(op.integer("way"));
  Type type = op[0].type().without_contents();
  if (way == Way::kAllGather) type.shape.insert(type.shape.begin(), group_of(op.integer("group")).size());
  if (way == Way::kReduceScatter || way == Way::kScatter) type.shape.erase(type.shape.begin());
  if (way == Way::kSend) type.shape.clear();
  return {type};
}

Results exchange_gradient(const Backward& op) {
  const Collective back{op.integer("group"), "the gradient of " + op.text("name"), op.sizes("shape")};
  const std::int64_t peer = op.integer("peer");
  const bool is_peer = back.group.rank == peer;
  switch (static_cast<Way>(op.integer("way"))) {
    case Way::kAllReduce:
      break;
    case Way::kReduce:
      return back.plain(Way::kBroadcast, op.g, peer);
    case Way::kReduceScatter:
      return back.plain(Way::kAllGather, op.g);
    case Way::kAllGather:
      return back.widened(Way::kReduceScatter, op.g);
    case Way::kBroadcast:
      return back.widened(Way::kReduce, op.g, peer);
    case Way::kScatter: {
      const Value parts = back.plain(Way::kAllGather, op.g);
      return back.only_at(peer, is_peer ? parts : broadcast_to(slice_axis(parts, 0, 0, 1), op[0].shape()));
    }
    case Way::kSend:
      return back.plain(Way::kReceive, broadcast_to(op.g, op[0].shape()), peer);
    default:
      return broadcast_to(back.plain(Way::kSend, op.g, peer), op[0].shape());
  }
  const Value total = back.plain(Way::kAllReduce, op.g);
  const Reduction reduction = reduction_parameter(op);
  if (reduction == Reduction::kSum) return total;
  if (reduction != Reduction::kProduct) return where(equal(op[0], op.y), total, 0);
  const Value factors = back.plain(Way::kAllGather, op[0]);
  return total * reduce(where(equal(iota(factors.shape(), 0), back.group.rank), 1, factors), Combine::kProduct, {0});
}

void run_exchange(HostCall& call) {
  Group& group = group_of(call.op.integer("group"));
  const HostValue &x = call.operands[0], &result = call.results[0];
  const Way way = static_cast<Way>(call.op.integer("way"));
  const Located<char> target{result.data, result.device};
  if (group.size() == 1) return copy_bytes(target, {x.data, x.device}, result.bytes);

  Ints shape;
  for (const Size& size : call.op.sizes("shape")) shape.push_back(size.evaluate(call.symbols));
  const std::string& name = call.op.text("name");
  const Exchange exchange{.kind = way,
                          .dtype = real_dtype(x.type->dtype),
                          .reduction = reduction_parameter(call.op),
                          .peer = static_cast<int>(call.op.integer("peer")),
                          .bytes = way == Way::kBarrier                          ? 0
                                   : way == Way::kSend || way == Way::kAllGather ? x.bytes
                                                                                 : result.bytes,
                          .description = way == Way::kBarrier ? name : name + to_string(shape)};
  const Buffer data = Journal::current().once(exchange.description, [&] {
    return perform(group, exchange, {x.data, x.device});
  });
  if (!data || way == Way::kBarrier) return zero_bytes(target, result.bytes);
  copy_bytes(target, {data.data(), data.device()}, result.bytes);
}

constexpr std::uint32_t kExchanges = kEffect | kKeepsHalves;

// A peer is a rank in the group.
const OpFamily kFamily({
    {.name = "prim.exchange",
     .signature = "Tensor x, int group, int way, int reduction, int peer, str name, sizes shape",
     .traits = kExchanges,
     .infer = exchange_types,
     .vjp = exchange_gradient,
     .run = run_exchange},

    {.name = "dist_all_reduce",
     .signature = "Tensor x, int group, int reduction = 0",
     .traits = kExchanges,
     .decompose = [](const Call& op) -> Results {
       return collective_called(op, "all_reduce").combined(Way::kAllReduce, op[0], reduction_parameter(op));
     }},
    // The other ranks get zeros.
    {.name = "dist_reduce",
     .signature = "Tensor x, int group, int peer, int reduction = 0",
     .traits = kExchanges,
     .decompose = [](const Call& op) -> Results {
       return collective_called(op, "reduce to")
           .combined(Way::kReduce, op[0], reduction_parameter(op), op.integer("peer"));
     }},
    {.name = "dist_reduce_scatter",
     .signature = "Tensor x, int group, int reduction = 0",
     .traits = kExchanges,
     .decompose = [](const Call& op) -> Results {
       const Collective collective = collective_called(op, "reduce_scatter", true);
       require_parts(collective, op[0]);
       return collective.combined(Way::kReduceScatter, op[0], reduction_parameter(op));
     }},
    {.name = "dist_all_gather",
     .signature = "Tensor x, int group",
     .traits = kExchanges,
     .decompose = [](const Call& op) -> Results {
       return collective_called(op, "all_gather").plain(Way::kAllGather, op[0]);
     }},
    {.name = "dist_broadcast",
     .signature = "Tensor x, int group, int peer",
     .traits = kExchanges,
     .decompose = [](const Call& op) -> Results {
       return collective_called(op, "broadcast from").plain(Way::kBroadcast, op[0], op.integer("peer"));
     }},
    // The other ranks give any number of parts, which only tell the type.
    {.name = "dist_scatter",
     .signature = "Tensor x, int group, int peer",
     .traits = kExchanges,
     .decompose = [](const Call& op) -> Results {
       const Collective collective = collective_called(op, "scatter from", true);
       if (collective.group.rank == op.integer("peer")) require_parts(collective, op[0]);
       return collective.plain(Way::kScatter, op[0], op.integer("peer"));
     }},
    // It gives a zero, through which the receiver's gradient comes back.
    {.name = "dist_send",
     .signature = "Tensor x, int group, int peer",
     .traits = kExchanges,
     .decompose = [](const Call& op) -> Results {
       return message_called(op).plain(Way::kSend, op[0], op.integer("peer"));
     }},
    {.name = "dist_recv",
     .signature = "Tensor like, int group, int peer",
     .traits = kExchanges,
     .decompose = [](const Call& op) -> Results {
       return message_called(op).plain(Way::kReceive, op[0], op.integer("peer"));
     }},
    // It gives false.
    {.name = "dist_barrier",
     .signature = "int group",
     .traits = kExchanges,
     .decompose = [](const Call& op) -> Results {
       return Collective{op.integer("group"), "barrier"}.plain(Way::kBarrier, constant(false, DType::kBool));
     }},

    {.name = "prim.keep_journal",
     .signature = "bool keeps",
     .traits = kStructural | kEffect,
     .infer = [](const Call&) { return Types{}; },
     .run = [](HostCall& call) { Journal::current().is_kept_for_guess = call.op.flag("keeps"); }},
});

}  // namespace
}  // namespace piragua::distributed
