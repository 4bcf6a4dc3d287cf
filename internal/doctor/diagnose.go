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
	inCluster func(*exam)
	inVhost   func(*vhostExam)
	needs     []need
}

// checks run causes before their effects: a queue whose trouble one of them
// has explained is not reported again by a later one.
var checks = []check{
	{name: "partition", inCluster: partition, needs: []need{nodeFigures}},
	{name: "node-down", inCluster: nodeDown, needs: []need{nodeFigures}},
	{name: "alarm", inCluster: alarm},
	{name: "blocked-publishers", inCluster: blockedPublishers, needs: []need{statistics, everyConnection}},
	{name: "quorum-at-risk", inVhost: quorumAtRisk},
	{name: "mover-down", inCluster: moverDown},

	{name: "dlx-missing", inVhost: dlxMissing, needs: []need{policies}},
	{name: "dlx-unroutable", inVhost: dlxUnroutable, needs: []need{policies}},
	{name: "dead-letters-held", inVhost: deadLettersHeld, needs: []need{statistics}},
	{name: "dead-letter-cycle", inVhost: deadLetterCycle, needs: []need{policies}},
	{name: "dlq-drops", inVhost: dlqDrops, needs: []need{policies}},

	{name: "unbound-exchange", inVhost: unboundExchange},
	{name: "unroutable", inVhost: unroutable, needs: []need{counters}},
	{name: "unbound-queue", inVhost: unboundQueue, needs: []need{counters}},

	{name: "crash-loop", inVhost: crashLoop, needs: []need{counters, consumers, everyChannel}},
	{name: "redelivery-storm", inVhost: redeliveryStorm, needs: []need{counters}},
	{name: "stuck-consumer", inVhost: stuckConsumer, needs: []need{counters, consumers, everyChannel}},
	{name: "prefetch-hog", inVhost: prefetchHog, needs: []need{statistics, consumers, everyChannel}},
	{name: "lane-blocked", inVhost: laneBlocked, needs: []need{counters, policies}},
	{name: "near-max-length", inVhost: nearMaxLength, needs: []need{depths, policies}},
	{name: "no-consumers", inVhost: noConsumers, needs: []need{consumerCounts}},
	{name: "falling-behind", inVhost: fallingBehind, needs: []need{counters}},
	{name: "delayed-retry", inVhost: delayedRetry, needs: []need{statistics}},
	{name: "dead-letters-waiting", inVhost: deadLettersWaiting, needs: []need{depths}},

	{name: "limit-without-dlx", inVhost: limitWithoutDLX, needs: []need{policies}},
	{name: "transient-messages", inVhost: transientMessages, needs: []need{statistics}},
	{name: "classic-mirroring", inVhost: classicMirroring, needs: []need{policies}},

	{name: "stream-lag", inVhost: streamLag, needs: []need{statistics}},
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
	e := newExam(f)
	var vhosts []*vhostExam
	for _, vhost := range slices.Sorted(maps.Keys(f.Topologies)) {
		vhosts = append(vhosts, e.inVhost(vhost))
	}
	r := Report{Findings: []Finding{}, Skipped: []Skip{}, stuck: e.stuck}
	for _, c := range checks {
		e.drafts = nil
		e.gaps = nil
		switch {
		case slices.ContainsFunc(c.needs, func(met need) bool { return !met(e) }):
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
