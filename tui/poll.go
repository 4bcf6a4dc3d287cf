package tui

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

// firstPage fills the tallest window, and comes back long before the whole list would.
const firstPage = 100

// A broker with more queues is asked less often: its answers cost it more.
func pollInterval(queues int) time.Duration {
	return max(2*time.Second, time.Duration(queues)*time.Millisecond)
}

func surveyInterval(queues int) time.Duration {
	return max(3*time.Second, time.Duration(queues)*25*time.Millisecond)
}

// poller asks the broker for counts often, and for everything else seldom. It
// is one goroutine, so polls cannot overlap, and it never reads a message.
type poller struct {
	task
	client  *broker.Client
	deliver func(func(*live))
	wake    chan struct{}

	mu    sync.Mutex
	named []string // the queues to count when there is no list of them

	listed     bool // the API has answered
	total      int
	surveyedAt time.Time
}

func (a *app) startPolling() {
	l := a.live
	p := &poller{client: l.client, wake: make(chan struct{}, 1)}
	ctx := p.restart(a.ctx)
	p.deliver = func(change func(*live)) {
		a.post(func() {
			if ctx.Err() != nil {
				return
			}
			change(l)
			if l.mustAnswer && l.polledAt.IsZero() {
				a.fatal = l.err
				a.quit()
			}
			a.refresh()
		})
	}
	l.poller = p
	go p.run(ctx)
}

// pollNow asks for counts and a survey as soon as the poll under way is over.
func (p *poller) pollNow() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

func (p *poller) watch(queue string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if at, found := slices.BinarySearch(p.named, queue); !found {
		p.named = slices.Insert(slices.Clone(p.named), at, queue)
	}
	p.pollNow()
}

func (p *poller) run(ctx context.Context) {
	const longestPause = 15 * time.Second
	for backoff := time.Second; ; {
		pause := backoff
		if err := p.poll(ctx); err != nil {
			p.deliver(func(l *live) { l.err = err })
			p.surveyedAt, backoff = time.Time{}, min(2*backoff, longestPause)
		} else {
			pause, backoff = pollInterval(p.total), time.Second
		}
		select {
		case <-ctx.Done():
			return
		case <-p.wake:
			p.surveyedAt = time.Time{}
		case <-time.After(pause):
		}
	}
}

func (p *poller) poll(ctx context.Context) error {
	if !p.listed {
		if err := p.pollFirstPage(ctx); err != nil {
			return p.pollNamed(ctx, err)
		}
	}
	counts, err := mgmt.Of(p.client).QueueCounts(ctx)
	if err != nil {
		return err
	}
	slices.SortFunc(counts, func(a, b mgmt.QueueCount) int { return byPlace(a.Vhost, a.Name, b.Vhost, b.Name) })
	p.total = len(counts)
	p.deliver(func(l *live) { l.takeCounts(counts, len(counts), time.Now()) })

	if time.Since(p.surveyedAt) >= surveyInterval(p.total) {
		s, err := takeSurvey(ctx, p.client)
		if err != nil {
			p.deliver(func(l *live) { l.surveyErr = err })
		} else {
			p.deliver(func(l *live) { l.takeSurvey(s) })
		}
		p.surveyedAt = time.Now()
	}
	return nil
}

func (p *poller) pollFirstPage(ctx context.Context) error {
	page, err := mgmt.Of(p.client).QueuePage(ctx, 1, firstPage)
	if err != nil {
		return err
	}
	counts := make([]mgmt.QueueCount, len(page.Queues))
	for i, q := range page.Queues {
		counts[i] = mgmt.QueueCount{
			Name: q.Name, Vhost: q.Vhost, Ready: q.Ready, Unacked: q.Unacked, Consumers: q.Consumers,
			PublishRate: q.Publish.Rate, DeliverRate: q.Deliver.Rate,
		}
	}
	p.listed = true
	p.deliver(func(l *live) {
		l.noAPI = nil
		l.takeCounts(counts, page.Total, time.Now())
	})
	return nil
}

// pollNamed counts over AMQP the queues that the user has named.
func (p *poller) pollNamed(ctx context.Context, apiErr error) error {
	if p.client.Vhost() == broker.AllVhosts {
		return apiErr
	}
	gauge, err := p.client.OpenGauge(ctx)
	if err != nil && errors.Is(apiErr, broker.ErrNoAPI) {
		return err
	} else if err != nil {
		return apiErr
	}
	defer gauge.Close()
	p.mu.Lock()
	named := p.named
	p.mu.Unlock()
	counts := make([]mgmt.QueueCount, len(named))
	for i, name := range named {
		counts[i] = mgmt.QueueCount{Name: name, Vhost: p.client.Vhost()}
		if ready, consumers, err := gauge.Depth(name); err == nil {
			counts[i].Ready, counts[i].Consumers = opt.Some(int64(ready)), opt.Some(int64(consumers))
		}
	}
	p.deliver(func(l *live) {
		l.noAPI = apiErr
		l.takeCounts(counts, len(counts), time.Now())
	})
	return nil
}
