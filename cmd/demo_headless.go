package cmd

import (
	"bufio"
	"context"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/demo"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// runHeadless says how to reach the demo, and plays it until ctx ends.
func (a *app) runHeadless(ctx context.Context, stage *demo.Stage) error {
	signalled := make(chan os.Signal, 1)
	kill := notifyEndOfOutage(signalled)
	defer signal.Stop(signalled)
	entered := make(chan struct{})
	go func() {
		if _, err := bufio.NewReader(a.in).ReadString('\n'); err == nil {
			close(entered)
		}
	}()

	if err := a.printDemoSettings(stage, kill); err != nil {
		return err
	}
	select {
	case <-signalled:
	case <-entered:
	case <-ctx.Done():
	}
	if ctx.Err() == nil {
		fmt.Fprintln(a.err, "The outage is over.", stage.EndOutage())
	}
	<-ctx.Done()

	did := newTable("SYSTEM", ">TIMES", "WHAT HAPPENED")
	for _, p := range stage.Playing {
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
func (a *app) printDemoSettings(stage *demo.Stage, kill string) error {
	amqpURL, apiURL, err := stage.Addresses()
	if err != nil {
		return err
	}
	if a.wantsJSON() {
		vhosts := map[string]string{}
		for _, p := range stage.Playing {
			vhosts[p.Name] = p.Vhost
		}
		return a.printJSON(struct {
			view.Versioned
			URL    string            `json:"url"`
			API    string            `json:"api"`
			Vhosts map[string]string `json:"vhosts"`
			PID    int               `json:"pid"`
		}{URL: amqpURL, API: apiURL, Vhosts: vhosts, PID: os.Getpid()})
	}

	lines := []string{"export BOLTHOLE_URL=" + safe.Word(amqpURL), "export BOLTHOLE_API=" + safe.Word(apiURL)}
	if stage.NeedsPassword() {
		lines = append(lines, "# Passwords are never printed: also export BOLTHOLE_PASSWORD.")
	}
	lines = append(lines, "", "# Paste that into another shell, and try:")
	for _, p := range stage.Playing {
		look := append([]string{"bolthole"}, p.Look...)
		if len(stage.Playing) > 1 {
			look = append(look, "--vhost", p.Vhost)
		}
		lines = append(lines, "#   "+safe.Command(look...))
	}
	lines = append(lines, "# To end the outage, press Enter here"+kill,
		"# Ctrl-C stops the demo and removes all that it made.", "")
	_, err = fmt.Fprint(a.out, strings.Join(lines, "\n"))
	return err
}
