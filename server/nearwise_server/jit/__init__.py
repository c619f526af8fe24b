"""How kernels are compiled and cached, and the SIMD and prefetch operations that they use."""
