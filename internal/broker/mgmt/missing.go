package mgmt

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
)

// explainMissingQueue is NoSuchQueue with what has that name instead: an exchange, or another vhost's queue.
func (api API) explainMissingQueue(ctx context.Context, name string) error {
	o, err := api.getObject(ctx, api.scoped("exchanges")+"/"+url.PathEscape(name), columns("name"))
	if err != nil && !errors.Is(err, broker.ErrNotFound) {
		return err
	}
	missing := api.client.NoSuchQueue(name)
	if o.text("name") == name {
		missing = problem.New(problem.Failed, "queue %q was %w in vhost %q: that is an exchange or a super stream",
			name, broker.ErrNotFound, api.client.Vhost()).
			Then("See its queues or partitions: %s",
				safe.Command(append([]string{"bolthole", "describe", name}, api.client.CommandFlags()...)...))
	}
	return api.withElsewhere(ctx, missing, name)
}

func (api API) withElsewhere(ctx context.Context, missing *problem.Error, name string) error {
	missing.Next = append(api.Elsewhere(ctx, name, "queue"), missing.Next...)
	return missing
}

// Elsewhere says which other vhosts have a "queue" or an "exchange" of this name, in
// lines for an error. It has none to give where the user sees none, or the search fails.
func (api API) Elsewhere(ctx context.Context, name string, kinds ...string) (lines []string) {
	// The broker filters by name only on a page, and ignores case. rabbit-hole has no pages of exchanges.
	query := columns("name,vhost")
	query.Set("name", "^"+regexp.QuoteMeta(name)+"$")
	query.Set("use_regex", "true")
	query.Set("page", "1")
	query.Set("page_size", strconv.Itoa(MaxPageSize))
	query.Set("disable_stats", "true")
	for _, kind := range kinds {
		page, _ := api.getObject(ctx, kind+"s", query)
		var vhosts []string
		for _, o := range readEach(page["items"], func(o object) object { return o }) {
			if o.text("name") == name && o.text("vhost") != api.client.Vhost() {
				vhosts = append(vhosts, o.text("vhost"))
			}
		}
		switch {
		case len(vhosts) == 1:
			lines = append(lines, fmt.Sprintf("Another vhost has that %s: --vhost %s", kind, safe.Word(vhosts[0])))
		case len(vhosts) > 1:
			lines = append(lines, fmt.Sprintf("Other vhosts have that %s; choose one with --vhost: %s", kind,
				broker.ListNames(vhosts)))
		}
	}
	return lines
}
