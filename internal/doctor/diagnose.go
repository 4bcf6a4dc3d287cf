package doctor

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// check looks for one kind of trouble, in the cluster or in each vhost.
type check struct {
	name      string
	inCluster func(*run)
	inVhost   func(*vhostRun)
	needs     []requirement
}

// checks run causes before their effects: a queue whose trouble one of them
// has explained is not reported again by a later one.
var checks = []check{
	{name: "partition", inCluster: partition, needs: []requirement{nodeFigures}},
	{name: "node-down", inCluster: nodeDown, needs: []requirement{nodeFigures}},
	{name: "alarm", inCluster: alarm},
	{name: "blocked-publishers", inCluster: blockedPublishers, needs: []requirement{statistics, allConnections}},
	{name: "quorum-at-risk", inVhost: quorumAtRisk},
	{name: "mover-down", inCluster: moverDown},

	{name: "dlx-missing", inVhost: dlxMissing, needs: []requirement{policies}},
	{name: "dlx-unroutable", inVhost: dlxUnroutable, needs: []requirement{policies}},
	{name: "dead-letters-held", inVhost: deadLettersHeld, needs: []requirement{statistics}},
	{name: "dead-letter-cycle", inVhost: deadLetterCycle, needs: []requirement{policies}},
	{name: "dlq-drops", inVhost: dlqDrops, needs: []requirement{policies}},

	{name: "unbound-exchange", inVhost: unboundExchange},
	{name: "unroutable", inVhost: unroutable, needs: []requirement{counters}},
	{name: "unbound-queue", inVhost: unboundQueue, needs: []requirement{counters}},

	{name: "crash-loop", inVhost: crashLoop, needs: []requirement{counters, consumers, allChannels}},
	{name: "redelivery-storm", inVhost: redeliveryStorm, needs: []requirement{counters}},
	{name: "stuck-consumer", inVhost: stuckConsumer, needs: []requirement{counters, consumers, allChannels}},
	{name: "prefetch-hog", inVhost: prefetchHog, needs: []requirement{statistics, consumers, allChannels}},
	{name: "lane-blocked", inVhost: laneBlocked, needs: []requirement{counters, policies}},
	{name: "near-max-length", inVhost: nearMaxLength, needs: []requirement{depths, policies}},
	{name: "no-consumers", inVhost: noConsumers, needs: []requirement{consumerCounts}},
	{name: "falling-behind", inVhost: fallingBehind, needs: []requirement{counters}},
	{name: "delayed-retry", inVhost: delayedRetry, needs: []requirement{statistics}},
	{name: "dead-letters-waiting", inVhost: deadLettersWaiting, needs: []requirement{depths}},

	{name: "limit-without-dlx", inVhost: limitWithoutDLX, needs: []requirement{policies}},
	{name: "transient-messages", inVhost: transientMessages, needs: []requirement{statistics}},
	{name: "classic-mirroring", inVhost: classicMirroring, needs: []requirement{policies}},

	{name: "stream-lag", inVhost: streamLag, needs: []requirement{statistics}},
	{name: "partition-skew", inVhost: partitionSkew},
}

// Checks names every check.
func Checks() []string {
	names := make([]string, len(checks))
	for i, c := range checks {
		names[i] = c.name
	}
	return names
}

// Diagnose runs every check. It makes no request.
func Diagnose(f *Facts) Report {
	e := newRun(f)
	var vhosts []*vhostRun
	for _, vhost := range slices.Sorted(maps.Keys(f.Topologies)) {
		vhosts = append(vhosts, e.inVhost(vhost))
	}
	r := Report{Findings: []Finding{}, Skipped: []Skip{}, stuck: e.stuck}
	for _, c := range checks {
		e.drafts = nil
		e.gaps = nil
		switch {
		case slices.ContainsFunc(c.needs, func(met requirement) bool { return !met(e) }):
		case c.inCluster != nil:
			c.inCluster(e)
		default:
			for _, v := range vhosts {
				c.inVhost(v)
			}
		}
		for _, found := range mergeByCause(e.drafts) {
			found.Check = c.name
			r.Findings = append(r.Findings, found)
		}
		if len(e.gaps) > 0 {
			r.Skipped = append(r.Skipped, Skip{c.name, strings.Join(e.gaps, "; ")})
		}
	}
	slices.SortStableFunc(r.Findings, func(a, b Finding) int { return cmp.Compare(b.Severity, a.Severity) })
	return r
}
