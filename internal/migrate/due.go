package migrate

import (
	"slices"

	"github.com/riffle/riffle/internal/wire"
)

// Due reports whether it is time for a node to migrate a job: the nodes that await that could run all of it,
// and those of older releases no longer can. So one new node takes no job away from the others.
// Of those that await it, only the first by name does the work.
func Due(d *wire.Deployment, leases map[string]*wire.Lease, node string) bool {
	for other, lease := range leases {
		if other < node && awaits(d, lease) {
			return false
		}
	}
	if Begun(d) {
		return true
	}
	// A node drops a job from its lease while it loads it again, as it does after each note on the job.
	mayRun := func(d *wire.Deployment, lease *wire.Lease) bool { return !awaits(d, lease) && lease.Lacks[d.ID] == "" }
	return haveBothRoles(d, leases, awaits) && !haveBothRoles(d, leases, mayRun)
}

// OnlyOldNodes reports whether nodes of older releases run a job, and no others could take it over.
func OnlyOldNodes(d *wire.Deployment, leases map[string]*wire.Lease) bool {
	return !Begun(d) && haveBothRoles(d, leases, runs) && !haveBothRoles(d, leases, awaits)
}

func awaits(d *wire.Deployment, lease *wire.Lease) bool { return slices.Contains(lease.Awaits, d.ID) }

func runs(d *wire.Deployment, lease *wire.Lease) bool {
	_, loaded := lease.Jobs[d.ID]
	return loaded
}

// haveBothRoles reports whether the nodes that pass a test include one that maps and one that reduces.
func haveBothRoles(d *wire.Deployment, leases map[string]*wire.Lease, test func(*wire.Deployment, *wire.Lease) bool) bool {
	var maps, reduces bool
	for _, lease := range leases {
		if test(d, lease) {
			maps, reduces = maps || lease.Maps, reduces || lease.Reduces
		}
	}
	return maps && reduces
}
