package doctor

import (
	"cmp"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// A super stream is skewed when it holds this many messages, and one partition
// has this many times the mean of the others. Chance alone does not do that.
const (
	skewSample = 300
	skewFactor = 3
)

// partitionSkew reports super streams that send most messages to one partition.
func partitionSkew(v *vhostRun) {
	for _, s := range v.SuperStreams() {
		if !s.Messages.Known {
			v.skip("the broker has no counts for some partitions")
		}
		largest := slices.MaxFunc(s.Partitions, func(a, b topology.Partition) int {
			return cmp.Compare(a.Messages.Value, b.Messages.Value)
		})
		total, most, others := s.Messages.Value, largest.Messages.Value, int64(len(s.Partitions)-1)
		if others == 0 || total < skewSample || most*others < skewFactor*(total-most) {
			continue
		}
		v.fixByDescribing(v.about(Warning, OfExchange, s.Name).
			summary("one of %d partitions holds %s", len(s.Partitions), percent(most, total)).
			evidence("%s holds %s of the %s; the others hold %s on average. Its reader gets that share of the work, "+
				"however many others run.",
				largest.Stream, human.Count(most), messages(total), human.Count((total-most)/others)).
			advice("Partition by a key with more distinct values, or split the busiest key."), s.Name)
	}
}
