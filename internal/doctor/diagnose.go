package doctor

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/opt"
)

// check looks for one kind of trouble, in the cluster or in each vhost.
type check struct {
	name      string
	inCluster func(*run)
	inVhost   func(*vhostRun)
	needs     []requirement
	static    bool // definitions alone are enough for it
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

	{name: "dlx-missing", inVhost: dlxMissing, static: true, needs: []requirement{policies}},
	{name: "dlx-unroutable", inVhost: dlxUnroutable, static: true, needs: []requirement{policies}},
	{name: "dead-letters-held", inVhost: deadLettersHeld, needs: []requirement{statistics}},
	{name: "dead-letter-cycle", inVhost: deadLetterCycle, static: true, needs: []requirement{policies}},
	{name: "dlq-drops", inVhost: dlqDrops, static: true, needs: []requirement{policies}},

	{name: "unbound-exchange", inVhost: unboundExchange, static: true},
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

	{name: "limit-without-dlx", inVhost: limitWithoutDLX, static: true, needs: []requirement{policies}},
	{name: "transient-messages", inVhost: transientMessages, needs: []requirement{statistics}},
	{name: "classic-mirroring", inVhost: classicMirroring, static: true, needs: []requirement{policies}},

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
	r := Report{Findings: []Finding{}, Skipped: []Skip{}, stuck: e.stuck}
	for check := range e.eachCheck {
		kept, ignored := setAside(e.drafts, check, f.Ignore)
		r.Ignored += len(mergeByCause(ignored))
		for _, found := range mergeByCause(kept) {
			found.Check = check
			if len(found.Fixes) > 0 && !f.fromFile {
				found.Apply = opt.Some(FixCommand(check, found.Fixes, f.flags[found.Vhost]))
			}
			r.Findings = append(r.Findings, found)
		}
		if len(e.gaps) > 0 {
			r.Skipped = append(r.Skipped, Skip{check, strings.Join(e.gaps, "; ")})
		}
	}
	slices.SortStableFunc(r.Findings, func(a, b Finding) int { return cmp.Compare(b.Severity, a.Severity) })
	return r
}

// Examine returns what one check finds, with a finding for each subject and none ignored, and what it could not see.
func Examine(f *Facts, wanted string) (findings []Finding, gap string) {
	e := newRun(f)
	for check := range e.eachCheck {
		if check == wanted {
			break
		}
	}
	for _, d := range e.drafts {
		findings = append(findings, d.Finding)
	}
	return findings, strings.Join(e.gaps, "; ")
}

// eachCheck yields the name of each check once it has run, while the run holds its drafts and its gaps.
func (e *run) eachCheck(yield func(name string) bool) {
	var vhosts []*vhostRun
	for _, vhost := range slices.Sorted(maps.Keys(e.Topologies)) {
		vhosts = append(vhosts, e.inVhost(vhost))
	}
	for _, c := range checks {
		e.drafts, e.gaps = nil, nil
		switch {
		case e.fromFile && !c.static:
			e.skip("a definitions file does not show this; it needs a live broker")
		case slices.ContainsFunc(c.needs, func(met requirement) bool { return !met(e) }):
		case c.inCluster != nil:
			c.inCluster(e)
		default:
			for _, v := range vhosts {
				c.inVhost(v)
			}
		}
		if !yield(c.name) {
			return
		}
	}
}
