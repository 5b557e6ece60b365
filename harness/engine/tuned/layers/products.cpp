#include "engine/tuned/layers/products.hpp"

#include <fmt/ranges.h>

#include <array>

namespace ddpbench {
namespace {

using at::Tensor;

Tensor outer_of(const Partner& partner, const Tensor& out) {
  return at::from_blob(partner.outer, {out.size(-1), partner.depth},
                       out.options().dtype(at::kFloat));
}

class Product {
 public:
  Product(const FusedContext& context, const ProductArguments& arguments)
      : context_(context), given_(arguments), gpu_(context.gpu()) {}

  void run() {
    add_ways(given_, {});
    // A deep term is bound by arithmetic rather than by memory, and cuBLAS may be faster at that.
    if (given_.second.depth > 0 && given_.addend.values == nullptr) {
      add_ways(without_second(given_), [this] { by_library(given_.second); });
    }
    context_.backend->run_fastest(name(), ways_, [this] { clear_sums(); });
  }

 private:
  /// Two products with one name have the same ways.
  std::string name() const {
    const auto has = [](const void* part) { return static_cast<int>(part != nullptr); };
    return fmt::format(
        "product {}",
        std::array{given_.shape.rows, given_.shape.channels, given_.first.depth,
                   given_.second.depth, has(given_.addend.values) * given_.addend.stride,
                   has(given_.relu_mask), static_cast<int>(is_plain()), has(given_.extras.moments),
                   has(given_.extras.x), given_.extras.partners[0].depth,
                   given_.extras.partners[1].depth, given_.extras.next.channels});
  }

  /// Whether cuBLAS alone can make the result.
  bool is_plain() const {
    return given_.first.bias == nullptr && given_.first_scale == 1 && given_.second.depth == 0 &&
           given_.addend.values == nullptr && given_.relu_mask == nullptr &&
           given_.gate == nullptr && given_.out_sums == nullptr;
  }

  static ProductArguments without_second(ProductArguments arguments) {
    arguments.second.depth = 0;
    arguments.addend = {arguments.out};
    return arguments;
  }

  /// First the kernels that make the extras on the way, then those that leave them to `finish`.
  void add_ways(ProductArguments arguments, const Work& before) {
    if (arguments.extras.any()) add_kernels(arguments, before, {});
    if (is_plain()) {
      ways_.emplace_back([this] {
        by_library(given_.first);
        finish();
      });
    }
    arguments.extras = {};
    add_kernels(arguments, before, [this] { finish(); });
  }

  void add_kernels(const ProductArguments& arguments, const Work& before, const Work& after) {
    for (const ProductPlan& plan : plans_for(arguments, gpu_)) {
      ways_.emplace_back([this, arguments, plan, before, after] {
        if (before) before();
        launch(arguments, plan);
        if (after) after();
      });
    }
  }

  Tensor matrix(const void* values, std::int64_t rows, std::int64_t columns) const {
    return at::from_blob(const_cast<void*>(values), {rows, columns}, context_.rounded.options());
  }
  Tensor out() const { return matrix(given_.out, given_.shape.rows, given_.shape.channels); }
  void finish() const {
    take_extras(context_, out().unflatten(0, {-1, given_.shape.side, given_.shape.side}),
                given_.extras);
  }

  void launch(ProductArguments arguments, const ProductPlan& plan) const {
    const auto& [first, second] = given_.extras.partners;
    if (arguments.extras.partners[0].depth == 0) return launch_product(arguments, plan);
    const Tensor parts = at::empty({plan.parts, given_.shape.channels, first.depth + second.depth},
                                   context_.exact.options());
    arguments.extras.outer_parts = address_of<float>(parts);
    launch_product(arguments, plan);
    const auto add_up = [&](const Partner& partner, int from) {
      add_parts(parts.narrow(2, from, partner.depth), outer_of(partner, out()));
    };
    add_up(first, 0);
    if (second.depth > 0) add_up(second, first.depth);
  }

  void clear_sums() const {
    const auto clear = [&](double* sums, std::int64_t count) {
      if (sums != nullptr) at::from_blob(sums, {count}, context_.sums.options()).zero_();
    };
    const std::int64_t channels = given_.shape.channels;
    clear(given_.out_sums, channels);
    clear(given_.extras.moments, 2 * channels);
    clear(given_.extras.norm.gradient_sums, 2 * channels);
    clear(given_.extras.next.moments, 2 * std::int64_t{given_.extras.next.channels});
  }

  /// Without its bias.
  void by_library(const ProductTerm& term) const {
    Tensor result = out();
    at::mm_out(result, matrix(term.left, given_.shape.rows, term.depth),
               matrix(term.right, given_.shape.channels, term.depth).t());
  }

  const FusedContext& context_;
  const ProductArguments& given_;
  GpuKind gpu_;
  std::vector<Work> ways_;
};

}  // namespace

void multiply(const FusedContext& context, const ProductArguments& arguments) {
  Product(context, arguments).run();
}

void take_extras(const FusedContext& context, const Tensor& out, const ProductExtras& extras) {
  const Pixels shape = pixels_of(out);
  if (extras.moments != nullptr) launch_moments(shape, out.data_ptr(), extras.moments);
  if (extras.x != nullptr) {
    launch_gradient_sums({shape, out.data_ptr(), extras.x, extras.norm, /*relu=*/true});
  }
  for (const Partner& partner : extras.partners) {
    if (partner.depth == 0) continue;
    const Tensor values = at::from_blob(const_cast<void*>(partner.values),
                                        {shape.rows, partner.depth}, out.options());
    context.backend->sum_outer_products(as_matrix(out), values, outer_of(partner, out));
  }
  if (const NextProduct& next = extras.next; next.out != nullptr) {
    multiply(context, {.shape = {shape.type, shape.rows, next.channels, shape.side},
                       .first = {out.data_ptr(), next.right, shape.channels},
                       .out = next.out,
                       .extras = {.moments = next.moments}});
  }
}

}  // namespace ddpbench
