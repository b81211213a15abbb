"""`kgen tune`: tries other kernels for a call, checks them, and keeps the fastest."""
