// Package e2e tests the installed commands as real processes, against real NATS servers on loopback.
//
// It has the tests of live traffic and of faults, the fault campaign behind `make chaos`, and the
// benchmarks of recovery.
package e2e
