// Package chaos is the fault suite. It runs the built bolthole against a real
// broker, breaks something partway, and checks one invariant: every message is
// in the source, the target or a backup, and there are no more duplicates than
// the run reported in doubt.
//
// A quick set runs with the other tests, and the full set under the build tag
// chaos. Each run draws its sizes and moments from a new seed, which it prints;
// BOLTHOLE_CHAOS_SEED repeats one. It needs Linux.
package chaos
