format_version: 1
core:
  frequency: 1 GHz
  vector_width: 32 B
  issue_width: 100
  float_pipes: 1
  load_pipes: 100
  store_pipes: 100
  outstanding_misses: 4
  add_latency: 4 cycles
  divide: 20 cycles
  sqrt: 30 cycles
  maths: 1 us
node: {cores: 8, fork_join: 2 us}
caches:
  L1: {size: 8 KiB, ways: 8, line: 64 B, shared_by: 1, latency: 4 cycles, bandwidth: 64 B/cycle}
  L2: {size: 128 KiB, ways: 16, line: 64 B, shared_by: 8, latency: 8 cycles, bandwidth: 64 B/cycle}
memory: {latency: 100 ns, bandwidth: 16 GB/s, core_bandwidth: 8 GB/s}
network:
  within_node:
    latency: 1 us
    overhead: 0.5 us
    gap: 0.5 us
    bandwidth: 10 GB/s
    node_bandwidth: 80 GB/s
    eager_limit: 64 KiB
  between_nodes:
    latency: 10 us
    overhead: 1 us
    gap: 1 us
    bandwidth: 1 GB/s
    node_bandwidth: 2 GB/s
    eager_limit: 64 KiB
    offload: true
