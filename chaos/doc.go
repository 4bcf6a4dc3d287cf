// Package chaos is the fault suite. It runs the built bolthole against a real
// broker, breaks something partway, and checks one invariant: every message is
// in the source, the target or a backup, and there are no more duplicates than
// the run reported in doubt.
//
// A quick set runs with the other tests, and the full set under the build tag
// chaos. BOLTHOLE_CHAOS_SEED chooses other sizes and moments. It needs Linux.
package chaos
