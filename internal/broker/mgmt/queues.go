package mgmt

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

// MaxPageSize is the most queues that the management API puts on a page.
const MaxPageSize = 500

// Page is part of the queue list, in order of vhost and name. rabbit-hole's QueueInfo cannot serve:
// it lacks the effective policy and the delivery limit, and reads an absent count as 0.
type Page struct {
	Queues []Queue
	Pages  int
	Total  int // queues on all pages
}

// QueuePage returns one page, counted from 1, in one request. Policies are as
// the statistics give them: unknown for a new queue.
func (api API) QueuePage(ctx context.Context, page, size int) (Page, error) {
	query := columns(definitionColumns, statisticsColumns)
	query.Set("page", strconv.Itoa(page))
	query.Set("page_size", strconv.Itoa(min(size, MaxPageSize)))
	check, query := api.checkFor(api.scoped("queues"), query)
	o, err := api.getObject(ctx, api.scoped("queues"), query)
	p := Page{Pages: int(o.count("page_count").Value), Total: int(o.count("item_count").Value)}
	items := readEach(o["items"], func(o object) object { return o })
	p.Queues = slices.Grow(p.Queues, len(items))
	for _, item := range items {
		if check.keeps(item) {
			p.Queues = append(p.Queues, readQueue(item))
		}
	}
	if !check.keptAll() {
		return Page{}, api.client.PathDecoded()
	}
	shareArguments(p.Queues)
	return p, err
}

// shareArguments gives neighbours with equal arguments one table. RabbitMQ 4 gives every queue at least its type, and
// a table of that takes half as much memory as the queue.
func shareArguments(queues []Queue) {
	for i := 1; i < len(queues); i++ {
		if reflect.DeepEqual(queues[i].Arguments, queues[i-1].Arguments) {
			queues[i].Arguments = queues[i-1].Arguments
		}
	}
}

// Queues returns every queue in order of vhost and name, with rates and with
// the policies that apply now. Counts lag as the statistics do.
func (api API) Queues(ctx context.Context) ([]Queue, error) { return api.queues(ctx, false) }

// QueuesNow is Queues with counts asked of the queues themselves, which costs
// the broker more. A classic queue's are current; a quorum queue's still lag.
func (api API) QueuesNow(ctx context.Context) ([]Queue, error) { return api.queues(ctx, true) }

func (api API) queues(ctx context.Context, totals bool) ([]Queue, error) {
	policies := api.startPolicies(ctx)
	queues, unchanged, err := api.allPages(ctx)
	index := policies()
	if err != nil {
		return nil, err
	}
	totals = totals || slices.ContainsFunc(queues, func(q Queue) bool { return !q.Ready.Known && q.Type != Stream })
	if totals || !unchanged || !index.empty() {
		current, err := getList(ctx, api, api.scoped("queues"), currentQuery(definitionColumns, totals), readQueue)
		if err != nil {
			return nil, err
		}
		shareArguments(current)
		queues = mergeQueues(current, queues, totals)
	}
	slices.SortFunc(queues, func(a, b Queue) int {
		return cmp.Or(cmp.Compare(a.Vhost, b.Vhost), cmp.Compare(a.Name, b.Name))
	})
	api.fillIn(ctx, queues, index)
	return queues, nil
}

// allPages returns the queues in any order, and whether their number was unchanged meanwhile.
// A queue that comes or goes shifts the pages, so that others may be missing or there twice.
func (api API) allPages(ctx context.Context) (queues []Queue, unchanged bool, err error) {
	first, err := api.QueuePage(ctx, 1, MaxPageSize)
	if err != nil {
		return nil, false, err
	}
	queues, unchanged = append(make([]Queue, 0, first.Total), first.Queues...), true
	var adding sync.Mutex
	var group errgroup.Group
	group.SetLimit(2)
	for number := 2; number <= first.Pages; number++ {
		group.Go(func() error {
			page, err := api.QueuePage(ctx, number, MaxPageSize)
			if errors.Is(err, broker.ErrNoAPI) {
				return err
			}
			adding.Lock()
			defer adding.Unlock()
			queues, unchanged = append(queues, page.Queues...), unchanged && page.Total == first.Total
			return nil // a page past the end of a list that shrank is refused
		})
	}
	if err := group.Wait(); err != nil {
		return nil, false, err
	}
	return queues, unchanged, nil
}

// currentQuery asks for the queues' own records instead of the statistics.
func currentQuery(wanted string, totals bool) url.Values {
	query := columns(wanted)
	query.Set("disable_stats", "true")
	query.Set("enable_queue_totals", strconv.FormatBool(totals))
	return query
}

// mergeQueues adds the statistics to the queues' current records. When asked for totals
// the broker leaves out the queues that are slow to answer, so those keep their statistics.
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

// fillIn resolves policies, and tells queues that never had traffic from a
// broker that keeps no rates: neither has message_stats.
func (api API) fillIn(ctx context.Context, queues []Queue, index *policyIndex) {
	var ratesKept opt.Opt[bool]
	for i := range queues {
		q := &queues[i]
		index.resolve(q)
		if !q.Consumers.Known || q.Publish.Total.Known {
			continue
		}
		if !ratesKept.Known {
			overview, err := api.Overview(ctx)
			ratesKept = opt.Some(err == nil && overview.Rates)
		}
		if ratesKept.Value {
			q.Publish, q.Deliver, q.Ack, q.Redeliver = noFlow, noFlow, noFlow, noFlow
		}
	}
}

// Queue returns one queue, with the policies that apply now.
func (api API) Queue(ctx context.Context, name string) (Queue, error) {
	if name == "" || name == "." || name == ".." { // no path can name these
		queues, err := api.QueuesNow(ctx)
		return api.queueNamed(ctx, name, queues, err)
	}
	path := api.scoped("queues") + "/" + url.PathEscape(name)
	policies := api.startPolicies(ctx)
	var current, stats Queue
	var group errgroup.Group
	fetch := func(into *Queue, query url.Values) {
		group.Go(func() error {
			o, err := api.getObject(ctx, path, query)
			*into = readQueue(o)
			if err == nil && into.Name != name && strings.Contains(path, "%2F") {
				return api.client.PathDecoded() // taken for this queue, the answer would show no delivery limit
			}
			return err
		})
	}
	fetch(&current, currentQuery(definitionColumns, true))
	fetch(&stats, columns(definitionColumns, statisticsColumns, "consumer_details.consumer_tag"))
	err, index := group.Wait(), policies()
	if errors.Is(err, broker.ErrNotFound) {
		return Queue{}, api.explainMissingQueue(ctx, name)
	}
	if err == nil && !current.Ready.Known && !index.empty() {
		// 3.10 names a queue's present policy only in the list.
		records, listErr := getList(ctx, api, api.scoped("queues"), currentQuery(definitionColumns, false), readQueue)
		current, err = api.queueNamed(ctx, name, records, listErr)
	}
	if err != nil {
		return Queue{}, err
	}
	queues := []Queue{current.withStatistics(stats)}
	api.fillIn(ctx, queues, index)
	return queues[0], nil
}

// QueueNow is Queue with the counts that the queue itself gives, on every version. 3.10 has those only in the list,
// which asks each queue of the vhost, so this is not for a screen that polls.
func (api API) QueueNow(ctx context.Context, name string) (Queue, error) {
	q, err := api.Queue(ctx, name)
	if err != nil || q.CountsCurrent {
		return q, err
	}
	query := currentQuery("name,vhost,messages_ready,messages_unacknowledged", true)
	counted, err := getList(ctx, api, api.scoped("queues"), query, readQueue)
	if i := slices.IndexFunc(counted, func(c Queue) bool { return c.Name == name && c.Unacked.Known }); i >= 0 {
		q.Ready, q.Unacked, q.CountsCurrent = counted[i].Ready, counted[i].Unacked, true
	}
	return q.withoutFalseZeros(), err
}

func (api API) queueNamed(ctx context.Context, name string, queues []Queue, err error) (Queue, error) {
	if i := slices.IndexFunc(queues, func(q Queue) bool { return q.Name == name }); i >= 0 {
		return queues[i], nil
	}
	if err != nil {
		return Queue{}, err
	}
	return Queue{}, api.withElsewhere(ctx, api.client.NoSuchQueue(name), name)
}

// QueueCount is the part of a queue that changes from second to second.
type QueueCount struct {
	Name, Vhost               string
	Ready, Unacked, Consumers opt.Opt[int64]
	PublishRate, DeliverRate  opt.Opt[float64] // unknown for a queue that never had traffic
}

// QueueCounts is the cheapest poll of every queue: one request, few columns.
// With statistics off it asks the queues themselves.
func (api API) QueueCounts(ctx context.Context) ([]QueueCount, error) {
	query := columns("name,vhost,messages_ready,messages_unacknowledged,consumers",
		"message_stats.publish_details.rate,message_stats.deliver_get_details.rate")
	query.Set("enable_queue_totals", "true")
	read := func(o object) QueueCount {
		return QueueCount{
			Name: o.text("name"), Vhost: o.text("vhost"),
			Ready: o.count("messages_ready"), Unacked: o.count("messages_unacknowledged"),
			Consumers:   o.count("consumers"),
			PublishRate: o.flow("publish").Rate, DeliverRate: o.flow("deliver_get").Rate,
		}
	}
	counts, err := getList(ctx, api, api.scoped("queues"), query, read)
	if err != nil || slices.ContainsFunc(counts, func(q QueueCount) bool { return q.Consumers.Known }) {
		return counts, err
	}
	// Without statistics, the queues that were slow to answer are missing.
	answered := make(map[[2]string]QueueCount, len(counts))
	for _, q := range counts {
		answered[[2]string{q.Vhost, q.Name}] = q
	}
	return getList(ctx, api, api.scoped("queues"), currentQuery("name,vhost", false), func(o object) QueueCount {
		q := read(o)
		return cmp.Or(answered[[2]string{q.Vhost, q.Name}], q)
	})
}

// QueueNames returns a test for whether the default exchange would deliver a
// routing key somewhere. Where that cannot be learned, the answer is yes.
func (api API) QueueNames(ctx context.Context) func(key string) bool {
	list := sync.OnceValues(func() (map[string]bool, error) {
		names, err := getList(ctx, api, api.scoped("queues"), currentQuery("name", false),
			func(o object) string { return o.text("name") })
		set := make(map[string]bool, len(names))
		for _, name := range names {
			set[name] = true
		}
		return set, err
	})
	return func(key string) bool {
		names, err := list()
		return err != nil || names[key] || IsReplyAddress(key)
	}
}

// IsReplyAddress reports whether a key names a direct reply-to consumer, which
// the default exchange reaches although no such queue is listed.
func IsReplyAddress(key string) bool { return strings.HasPrefix(key, "amq.rabbitmq.reply-to") }

// ExclusiveTo names the queues that are deleted when a connection closes.
func (api API) ExclusiveTo(ctx context.Context, connection string) ([]string, error) {
	query := columns("name,vhost,owner_pid_details")
	names, err := getList(ctx, api, api.scoped("queues"), query, func(o object) string {
		if o.child("owner_pid_details").text("name") != connection {
			return ""
		}
		return o.text("name")
	})
	return slices.DeleteFunc(names, func(name string) bool { return name == "" }), err
}
