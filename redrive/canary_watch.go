package redrive

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/scan"
)

const defaultCanaryWait = 10 * time.Second

var errCanaryInDoubt = problem.New(problem.Partial, "a canary may or may not have arrived, so the rest were not sent")

func (r Request) canaryWait() time.Duration { return cmp.Or(r.CanaryWait, defaultCanaryWait) }

// vhostWatch is the canaries that were sent in one vhost.
type vhostWatch struct {
	*survey
	job   *job
	ahead map[*target]int64 // how many more messages each target must deliver, the canaries included
	// depths are the queues where a failed canary would arrive. Each has the depth at which no canary can be in it, so
	// that it need not be read.
	depths map[string]int
}

// watchCanary lets the job go on only if consumers have taken the canaries, and none
// has turned up in a dead-letter queue by the end of the wait. Nothing may be held.
func (j *job) watchCanary(ctx context.Context) error {
	watches, err := j.beginWatch(ctx)
	if err != nil {
		return err
	}
	began, wait := time.Now(), j.plan.asked.canaryWait()
	for search, over := time.Second/4, false; !over; {
		j.wait("watching the canary for %s more", human.Duration(max(wait-time.Since(began), time.Second)))
		if err := sleep(ctx, recountEvery); err != nil {
			return err
		}
		over = time.Since(began) >= wait
		searching := over || time.Since(began) >= search
		if searching {
			search = 2 * time.Since(began) // Searches grow rarer, since each counts against a delivery limit.
		}
		for _, w := range watches {
			if err := w.countDeliveries(ctx); err != nil {
				return err
			}
		}
		if searching {
			if err := j.searchCanary(ctx, watches); err != nil {
				return err
			}
		}
	}
	var waiting []string
	for _, w := range watches {
		for t := range w.ahead {
			waiting = append(waiting, t.String()+w.suffix())
		}
		for _, t := range w.targets {
			t.proven = t.used()
		}
	}
	if len(waiting) > 0 {
		slices.Sort(waiting)
		return problem.New(problem.Partial, "the canary was not consumed from %s within %s, so the rest were not sent",
			human.Few(waiting), human.Duration(wait)).
			Then("Start its consumers, or allow more time with --canary-wait.")
	}
	j.canary = canary{size: j.plan.asked.Canary, passed: true}
	return nil
}

func (j *job) beginWatch(ctx context.Context) (watches []*vhostWatch, err error) {
	for _, r := range j.canary.runs {
		if len(watches) == 0 || watches[len(watches)-1].survey != r.survey {
			w := &vhostWatch{survey: r.survey, job: j, ahead: map[*target]int64{}, depths: map[string]int{}}
			if err := w.addTargets(ctx); err != nil {
				return nil, err
			}
			watches = append(watches, w)
		}
		if !r.source.Copies() {
			watches[len(watches)-1].depths[r.source.Name] = 0
		}
	}
	for _, w := range watches {
		for _, r := range j.runs {
			if r.decider == nil || r.survey != w.survey || !r.depthBefore.Known {
				continue
			}
			if _, watched := w.depths[r.source.Name]; watched {
				w.depths[r.source.Name] = r.depthBefore.Value - r.transfer.Moved()
			}
		}
		maps.DeleteFunc(w.depths, func(name string, _ int) bool {
			return w.targets[name] != nil && w.targets[name].used()
		})
	}
	return watches, nil
}

// addTargets finds the queues that were sent canaries, and those that they dead-letter to.
func (w *vhostWatch) addTargets(ctx context.Context) error {
	for _, t := range w.targets {
		if !t.used() || t.proven {
			continue
		}
		if !t.Stream() {
			if err := w.recount(ctx, t); err != nil {
				return err
			}
			w.ahead[t] = t.Count.Ready.Value
		}
		if w.facts.Topology == nil {
			continue
		}
		for _, name := range w.facts.Topology.DeadLetterRoute(t.Name).Queues {
			if q, _ := w.facts.Topology.Queue(name); q.Type != mgmt.Stream {
				w.depths[name] = 0
			}
		}
	}
	return nil
}

// suffix follows the name of a queue, where the job has several vhosts.
func (w *vhostWatch) suffix() string {
	if !w.job.plan.across {
		return ""
	}
	return fmt.Sprintf(" in vhost %q", w.client.Vhost())
}

func (w *vhostWatch) countDeliveries(ctx context.Context) error {
	for t := range w.ahead {
		before := t.Count.Ready.Value
		if err := w.recount(ctx, t); err != nil {
			return err
		}
		w.ahead[t] -= max(before-t.Count.Ready.Value, 0)
		if w.ahead[t] <= 0 || t.Count.Ready.Value == 0 {
			delete(w.ahead, t)
		}
	}
	return nil
}

// searchCanary reads each queue whose depth has changed, and names all that canaries have come back to.
func (j *job) searchCanary(ctx context.Context, watches []*vhostWatch) error {
	var failed *problem.Error
	var unknown error
	for _, w := range watches {
		for _, name := range slices.Sorted(maps.Keys(w.depths)) {
			count, why, err := w.search(ctx, name)
			unknown = cmp.Or(unknown, err)
			switch {
			case count == 0:
			case failed == nil:
				failed = problem.New(problem.Partial,
					"the canary failed again: %s of %s came back to %s%s (%.200s), so the rest were not sent",
					human.Count(count), human.Count(j.canary.sent), name, w.suffix(), why).
					Then("See them: %s", w.suggest("peek", name, "--filter",
						fmt.Sprintf("headers[%q] == %q", message.RunHeader, j.start.Run)))
			default:
				failed = failed.Then("Another %s came back to %s%s (%.200s)", human.Count(count), name, w.suffix(), why)
			}
		}
	}
	switch {
	case failed != nil:
		return failed
	case unknown != nil:
		return fmt.Errorf("cannot tell whether the canary failed again, so the rest were not sent: %w", unknown)
	}
	return nil
}

// search is canariesIn for a queue whose depth has changed.
func (w *vhostWatch) search(ctx context.Context, queue string) (count int, why string, err error) {
	depth, _, err := w.gauge.Depth(queue)
	if err = cmp.Or(ctx.Err(), err); err != nil || depth == w.depths[queue] {
		return 0, "", err
	}
	w.depths[queue] = depth
	return w.canariesIn(ctx, queue)
}

// canariesIn counts the canaries in a queue, and says why the first of them failed.
func (w *vhostWatch) canariesIn(ctx context.Context, queue string) (count int, why string, err error) {
	j, asked := w.job, w.job.plan.asked
	req := scan.Request{Queue: queue, Force: asked.Force, Conventions: asked.Conventions}
	// A bound that was given to read less must not hide the end of the queue, but one to read more is of use here too.
	if asked.Scan > scan.DefaultScan {
		req.Scan = asked.Scan
	}
	if asked.ScanBytes > scan.DefaultScanBytes {
		req.ScanBytes = asked.ScanBytes
	}
	source, err := scan.OpenQueue(ctx, w.client, req)
	if err != nil {
		return 0, "", err
	}
	w.lend(source)
	reader, err := source.Read(ctx, req, scan.Options{})
	if err != nil {
		effects, cause := effect.Split(err)
		j.effects = append(j.effects, j.plan.effectsIn(w.client.Vhost(), effects)...)
		return 0, "", cause
	}
	err = reader.Each(ctx, func(item *scan.Item) bool {
		// What has failed in a queue that passed an earlier watch is no canary.
		if origin := w.targets[item.Origin]; item.SentBy(j.start.Run) && (origin == nil || !origin.proven) {
			count++
			why = cmp.Or(why, item.ErrorText(), string(item.Reason), "no reason is recorded")
		}
		return true
	})
	report := reader.Report()
	j.effects = append(j.effects, j.plan.effectsIn(w.client.Vhost(), report.Did)...)
	if err == nil && report.Cut {
		err = fmt.Errorf("%s has grown, and its end is past the scan bound", queue)
	}
	return count, why, err
}
