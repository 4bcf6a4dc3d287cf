package broker

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
)

// MaxPageSize is the most queues that the management API puts on a page.
const MaxPageSize = 500

// Page is part of the queue list, in order of vhost and name.
type Page struct {
	Queues []Queue
	Pages  int
	Total  int // queues on all pages
}

// QueuePage returns one page, counted from 1, in one request. Policies are as
// the statistics give them: unknown for a new queue.
func (c *Client) QueuePage(ctx context.Context, page, size int) (Page, error) {
	query := columns(definitionColumns, statisticsColumns)
	query.Set("page", strconv.Itoa(page))
	query.Set("page_size", strconv.Itoa(min(size, MaxPageSize)))
	o, err := c.getObject(ctx, c.scoped("queues"), query)
	return Page{readEach(o["items"], readQueue), int(o.count("page_count").Value), int(o.count("item_count").Value)}, err
}

// Queues returns every queue in order of vhost and name, with rates and with
// the policies that apply now. Counts lag as the statistics do.
func (c *Client) Queues(ctx context.Context) ([]Queue, error) { return c.queues(ctx, false) }

// QueuesNow is Queues with counts asked of the queues themselves, which costs
// the broker more. A classic queue's are current; a quorum queue's still lag.
func (c *Client) QueuesNow(ctx context.Context) ([]Queue, error) { return c.queues(ctx, true) }

func (c *Client) queues(ctx context.Context, totals bool) ([]Queue, error) {
	policies := c.startPolicies(ctx)
	queues, steady, err := c.allPages(ctx)
	book := policies()
	if err != nil {
		return nil, err
	}
	totals = totals || slices.ContainsFunc(queues, func(q Queue) bool { return !q.Ready.Known && q.Type != Stream })
	if totals || !steady || !book.empty() {
		current, err := getList(ctx, c, c.scoped("queues"), currentQuery(definitionColumns, totals), readQueue)
		if err != nil {
			return nil, err
		}
		queues = mergeQueues(current, queues, totals)
	}
	slices.SortFunc(queues, func(a, b Queue) int { return cmp.Or(cmp.Compare(a.Vhost, b.Vhost), cmp.Compare(a.Name, b.Name)) })
	c.complete(ctx, queues, book)
	return queues, nil
}

// allPages is not steady if queues came or went meanwhile, which shifts the
// pages, so that some queues may be missing or there twice.
func (c *Client) allPages(ctx context.Context) (queues []Queue, steady bool, err error) {
	first, err := c.QueuePage(ctx, 1, MaxPageSize)
	if err != nil {
		return nil, false, err
	}
	pages := make([]Page, max(first.Pages, 1))
	pages[0] = first
	var group errgroup.Group
	group.SetLimit(2)
	for i := 1; i < len(pages); i++ {
		group.Go(func() (err error) {
			if pages[i], err = c.QueuePage(ctx, i+1, MaxPageSize); errors.Is(err, ErrNoAPI) {
				return err
			}
			return nil // a page past the end of a list that shrank is refused
		})
	}
	if err := group.Wait(); err != nil {
		return nil, false, err
	}
	queues, steady = make([]Queue, 0, first.Total), true
	for _, page := range pages {
		queues, steady = append(queues, page.Queues...), steady && page.Total == first.Total
	}
	return queues, steady, nil
}

// currentQuery asks for the queues' own records instead of the statistics.
func currentQuery(wanted string, totals bool) url.Values {
	query := columns(wanted)
	query.Set("disable_stats", "true")
	query.Set("enable_queue_totals", strconv.FormatBool(totals))
	return query
}

// mergeQueues trusts the current list to be whole unless it has totals: the
// broker then leaves out, without a word, the queues that are slow to answer.
func mergeQueues(current, withStats []Queue, totals bool) []Queue {
	unmatched := make(map[[2]string]*Queue, len(withStats))
	for i, q := range withStats {
		unmatched[[2]string{q.Vhost, q.Name}] = &withStats[i]
	}
	for i, q := range current {
		place := [2]string{q.Vhost, q.Name}
		current[i] = q.withStatistics(*cmp.Or(unmatched[place], &q))
		delete(unmatched, place)
	}
	for _, q := range unmatched {
		if totals {
			current = append(current, *q)
		}
	}
	return current
}

// complete resolves policies, and tells queues that never had traffic from a
// broker that keeps no rates: neither has message_stats.
func (c *Client) complete(ctx context.Context, queues []Queue, book *policyBook) {
	var ratesKept Opt[bool]
	for i := range queues {
		q := &queues[i]
		book.resolve(q)
		if !q.Consumers.Known || q.Publish.Total.Known {
			continue
		}
		if !ratesKept.Known {
			overview, err := c.Overview(ctx)
			ratesKept = Some(err == nil && overview.Rates)
		}
		if ratesKept.Value {
			q.Publish, q.Deliver, q.Ack, q.Redeliver = noFlow, noFlow, noFlow, noFlow
		}
	}
}

// Queue returns one queue, with the policies that apply now.
func (c *Client) Queue(ctx context.Context, name string) (Queue, error) {
	if name == "" || name == "." || name == ".." { // no path can name these
		queues, err := c.QueuesNow(ctx)
		return c.queueNamed(name, queues, err)
	}
	path := c.scoped("queues") + "/" + url.PathEscape(name)
	policies := c.startPolicies(ctx)
	var current, stats Queue
	var group errgroup.Group
	fetch := func(into *Queue, query url.Values) {
		group.Go(func() error {
			o, err := c.getObject(ctx, path, query)
			*into = readQueue(o)
			return err
		})
	}
	fetch(&current, currentQuery(definitionColumns, true))
	fetch(&stats, columns(definitionColumns, statisticsColumns))
	err, book := group.Wait(), policies()
	if errors.Is(err, ErrNotFound) {
		return Queue{}, c.notAQueue(ctx, name)
	}
	if err == nil && !current.Ready.Known && !book.empty() {
		// 3.10 names a queue's present policy, and gives its present counts, only in the list.
		records, listErr := getList(ctx, c, c.scoped("queues"), currentQuery(definitionColumns, false), readQueue)
		current, err = c.queueNamed(name, records, listErr)
	}
	if err != nil {
		return Queue{}, err
	}
	queues := []Queue{current.withStatistics(stats)}
	c.complete(ctx, queues, book)
	return queues[0], nil
}

func (c *Client) queueNamed(name string, queues []Queue, err error) (Queue, error) {
	if i := slices.IndexFunc(queues, func(q Queue) bool { return q.Name == name }); i >= 0 {
		return queues[i], nil
	}
	return Queue{}, cmp.Or(err, c.NoSuchQueue(name))
}

// notAQueue is NoSuchQueue that knows an exchange or a super stream of the name.
func (c *Client) notAQueue(ctx context.Context, name string) error {
	_, err := c.getObject(ctx, c.scoped("exchanges")+"/"+url.PathEscape(name), columns("name"))
	if errors.Is(err, ErrNotFound) {
		return c.NoSuchQueue(name)
	} else if err != nil {
		return err
	}
	return problem.New(problem.Failed, "queue %q was %w in vhost %q: that is an exchange or a super stream", name, ErrNotFound, c.opts.Vhost).
		Then("See its queues or partitions: %s", safe.Command(append([]string{"bolthole", "describe", name}, c.opts.Flags...)...))
}

// NoSuchQueue is the error for a queue that does not exist. It wraps ErrNotFound.
func (c *Client) NoSuchQueue(name string) error {
	return problem.New(problem.Failed, "queue %q was %w in vhost %q", name, ErrNotFound, c.opts.Vhost).
		Then("List the queues: %s", safe.Command(append([]string{"bolthole", "queues"}, c.opts.Flags...)...))
}

// QueueCount is the part of a queue that changes from second to second.
type QueueCount struct {
	Name, Vhost               string
	Ready, Unacked, Consumers Opt[int64]
	PublishRate, DeliverRate  Opt[float64] // unknown for a queue that never had traffic
}

// QueueCounts is the cheapest poll of every queue: one request, few columns.
// With statistics off it asks the queues themselves.
func (c *Client) QueueCounts(ctx context.Context) ([]QueueCount, error) {
	query := columns("name,messages_ready,messages_unacknowledged,consumers",
		"message_stats.publish_details.rate,message_stats.deliver_get_details.rate")
	if c.opts.Vhost == AllVhosts {
		query = columns(query.Get("columns"), "vhost")
	}
	query.Set("enable_queue_totals", "true")
	read := func(o object) QueueCount {
		return QueueCount{
			Name: o.text("name"), Vhost: cmp.Or(o.text("vhost"), c.opts.Vhost),
			Ready: o.count("messages_ready"), Unacked: o.count("messages_unacknowledged"), Consumers: o.count("consumers"),
			PublishRate: o.flow("publish").Rate, DeliverRate: o.flow("deliver_get").Rate,
		}
	}
	counts, err := getList(ctx, c, c.scoped("queues"), query, read)
	if err != nil || slices.ContainsFunc(counts, func(q QueueCount) bool { return q.Consumers.Known }) {
		return counts, err
	}
	// Without statistics, the queues that were slow to answer are missing.
	answered := make(map[[2]string]QueueCount, len(counts))
	for _, q := range counts {
		answered[[2]string{q.Vhost, q.Name}] = q
	}
	return getList(ctx, c, c.scoped("queues"), currentQuery("name,vhost", false), func(o object) QueueCount {
		q := read(o)
		return cmp.Or(answered[[2]string{q.Vhost, q.Name}], q)
	})
}
