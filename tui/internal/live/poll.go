package live

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/view"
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
	client  *inspect.Client
	deliver func(change func(*Data))
	wake    chan struct{}

	mu    sync.Mutex
	named []string // the queues to count when there is no list of them

	listed     bool // the API has answered
	total      int
	surveyedAt time.Time
}

// Poll runs until ctx ends. deliver must make each change in the update loop.
func (l *Data) Poll(ctx context.Context, deliver func(change func(*Data))) {
	l.poller.deliver = deliver
	l.poller.run(ctx)
}

// PollNow asks for counts and a survey as soon as the poll under way is over.
func (l *Data) PollNow() {
	select {
	case l.poller.wake <- struct{}{}:
	default:
	}
}

// Watch has a queue counted where there is no list of queues.
func (l *Data) Watch(queue string) {
	p := &l.poller
	p.mu.Lock()
	defer p.mu.Unlock()
	if at, found := slices.BinarySearch(p.named, queue); !found {
		p.named = slices.Insert(slices.Clone(p.named), at, queue)
	}
	l.PollNow()
}

func (p *poller) run(ctx context.Context) {
	const longestPause = 15 * time.Second
	for backoff := time.Second; ; {
		pause := backoff
		if err := p.pollOnce(ctx); err != nil {
			p.deliver(func(l *Data) { l.Err = err })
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

func (p *poller) pollOnce(ctx context.Context) error {
	if !p.listed {
		first, err := inspect.Counts(ctx, p.client, firstPage)
		if err != nil {
			return p.pollNamed(ctx, err)
		}
		p.listed = true
		p.deliverCounts(first, nil)
	}
	counts, err := inspect.Counts(ctx, p.client, 0)
	if err != nil {
		return err
	}
	p.total = counts.Total
	p.deliverCounts(counts, nil)

	if time.Since(p.surveyedAt) >= surveyInterval(p.total) {
		if diagnosis, err := inspect.Diagnose(ctx, p.client); err != nil {
			p.deliver(func(l *Data) { l.SurveyErr = err })
		} else {
			s := NewSurvey(diagnosis, time.Now())
			p.deliver(func(l *Data) { l.TakeSurvey(s) })
		}
		p.surveyedAt = time.Now()
	}
	return nil
}

func (p *poller) deliverCounts(counts view.Counts, noAPI error) {
	p.deliver(func(l *Data) {
		l.NoAPI = noAPI
		l.TakeCounts(counts, time.Now())
	})
}

// pollNamed counts over AMQP the queues that the user has named.
func (p *poller) pollNamed(ctx context.Context, apiErr error) error {
	if p.client.Vhost() == inspect.AllVhosts {
		return apiErr
	}
	p.mu.Lock()
	named := p.named
	p.mu.Unlock()
	err := inspect.Watch(ctx, p.client, named, 0, func(counts []view.Count) (again bool) {
		p.deliverCounts(view.Counts{Queues: counts, Total: len(counts)}, apiErr)
		return false
	})
	if err != nil && !errors.Is(apiErr, inspect.ErrNoAPI) {
		return apiErr
	}
	return err
}
