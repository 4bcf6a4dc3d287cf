package cmd

import (
	"bufio"
	"context"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/safe"
)

// runHeadless says how to reach the demo, and plays it until ctx ends.
func (a *app) runHeadless(ctx context.Context, all []playing) error {
	signalled := make(chan os.Signal, 1)
	kill := notifyEndOfOutage(signalled)
	defer signal.Stop(signalled)
	entered := make(chan struct{})
	go func() {
		if _, err := bufio.NewReader(a.in).ReadString('\n'); err == nil {
			close(entered)
		}
	}()

	if err := a.printDemoSettings(all, kill); err != nil {
		return err
	}
	select {
	case <-signalled:
	case <-entered:
	case <-ctx.Done():
	}
	if ctx.Err() == nil {
		fmt.Fprintln(a.err, "The outage is over.", endOutage(all))
	}
	<-ctx.Done()

	did := newTable("SYSTEM", ">TIMES", "WHAT HAPPENED")
	for _, p := range all {
		counts := p.Counts()
		for _, what := range slices.Sorted(maps.Keys(counts)) {
			did.add(p.Name, human.Count(counts[what]), what)
		}
	}
	fmt.Fprintln(a.err)
	_ = did.print(a.err) // the terminal may be gone, and the cleanup matters more
	return exitInterrupted
}

// printDemoSettings writes shell text in which all but the exports are comments.
func (a *app) printDemoSettings(all []playing, kill string) error {
	opts := all[0].opts
	amqpURL, err := withUser(opts.AMQP[0], opts.User)
	if err != nil {
		return err
	}
	apiURL := opts.API[0]
	if opts.APIUser != opts.User {
		if apiURL, err = withUser(apiURL, opts.APIUser); err != nil {
			return err
		}
	}
	amqpURL += "/" + opts.Vhost

	if a.wantsJSON() {
		vhosts := map[string]string{}
		for _, p := range all {
			vhosts[p.Name] = p.opts.Vhost
		}
		return a.printJSON(struct {
			versioned
			URL    string            `json:"url"`
			API    string            `json:"api"`
			Vhosts map[string]string `json:"vhosts"`
			PID    int               `json:"pid"`
		}{URL: amqpURL, API: apiURL, Vhosts: vhosts, PID: os.Getpid()})
	}

	lines := []string{"export BOLTHOLE_URL=" + safe.Word(amqpURL), "export BOLTHOLE_API=" + safe.Word(apiURL)}
	if opts.Password != defaultLogin || opts.APIPassword != defaultLogin {
		lines = append(lines, "# Passwords are never printed: also export BOLTHOLE_PASSWORD.")
	}
	lines = append(lines, "", "# Paste that into another shell, and try:")
	for _, p := range all {
		look := append([]string{"bolthole"}, p.Look...)
		if len(all) > 1 {
			look = append(look, "--vhost", p.opts.Vhost)
		}
		lines = append(lines, "#   "+safe.Command(look...))
	}
	lines = append(lines, "# To end the outage, press Enter here"+kill, "# Ctrl-C stops the demo and removes all that it made.", "")
	_, err = fmt.Fprint(a.out, strings.Join(lines, "\n"))
	return err
}

// withUser puts a user's name into an address, unless that is the default one.
func withUser(address, user string) (string, error) {
	u, err := url.Parse(address)
	if err != nil {
		return "", err
	}
	if user != defaultLogin {
		u.User = url.User(user)
	}
	return u.String(), nil
}
