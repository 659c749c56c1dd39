"""From Triton's intermediate form to machine code, by way of LLVM's.

A block of values is a function from an index to a few neighbouring elements, in one vector. So an element-wise
operation writes no code until something needs its elements, and then becomes part of that loop. Loads, reductions,
products and what is costly to repeat go through scratch memory. Take `tl.store(z + i, tl.load(x + i) * 2 + 1, i < n)`:

- `x + i` is known to step by one element from lane to lane, so the load is a loop of whole vectors, into scratch.
- The product, the sum, `z + i` and the mask are all computed in the store's loop.
- Either loop calls the runtime for a vector that is partly masked, or lies outside the memory that it last used.
"""
