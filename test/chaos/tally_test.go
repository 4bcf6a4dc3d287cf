//go:build linux

package chaos

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"text/tabwriter"
)

// outcome is what came of some trials.
type outcome struct{ faults, cutShort, stranded, messages, lost, duplicates, inDoubt int }

func (o outcome) plus(p outcome) outcome {
	return outcome{o.faults + p.faults, o.cutShort + p.cutShort, o.stranded + p.stranded, o.messages + p.messages,
		o.lost + p.lost, o.duplicates + p.duplicates, o.inDoubt + p.inDoubt}
}

// outcomes are kept by the name of the fault.
type outcomes struct {
	mu      sync.Mutex
	byFault map[string]outcome
}

var tally = outcomes{byFault: map[string]outcome{}}

func (all *outcomes) add(fault string, o outcome) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.byFault[fault] = all.byFault[fault].plus(o)
}

func (all *outcomes) print(to io.Writer) {
	table := tabwriter.NewWriter(to, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(table,
		"seed %d\tfaults\tcut short\tneeded an election\tmessages\tlost\tduplicates\treported in doubt\t\n", seed)
	row := func(name string, o outcome) {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t\n", name, o.faults, o.cutShort, o.stranded, o.messages,
			o.lost, o.duplicates, o.inDoubt)
	}
	var total outcome
	for _, name := range slices.Sorted(maps.Keys(all.byFault)) {
		row(name, all.byFault[name])
		total = total.plus(all.byFault[name])
	}
	row("all", total)
	_ = table.Flush()
}
