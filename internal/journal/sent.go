package journal

import (
	"encoding/json"
	"os"
	"slices"
)

// Doubts are the messages that the run left in doubt, each with its source.
func (r Run) Doubts() []Message {
	doubts := slices.Clone(r.InDoubtMessages)
	for _, id := range r.InDoubtIDs[min(len(doubts), len(r.InDoubtIDs)):] { // The first release recorded only ids.
		doubts = append(doubts, Message{ID: id})
	}
	for i := range doubts {
		if len(r.Sources) == 0 {
			doubts[i].Queue, doubts[i].Vhost = r.Source, r.Vhost
		}
	}
	return doubts
}

// EachMoved visits the messages that the journal shows as confirmed, less those that it went on to doubt. The first
// release kept none once a run had ended.
func (r Run) EachMoved(visit func(source Place, id string)) error {
	file, err := os.Open(r.path)
	if err != nil {
		return err
	}
	defer file.Close()
	doubted, open := map[Message]int{}, map[Message]int{}
	for _, m := range r.Doubts() {
		doubted[Message{ID: m.ID, Queue: m.Queue, Vhost: m.Vhost}]++
	}
	// A doubted message either has no outcome in the journal, or had moved before the broker died.
	var withdrawn []Message
	for source, l := range lines(r.Start, json.NewDecoder(file)) {
		named := func(id string) Message { return Message{ID: id, Queue: source.Name, Vhost: source.Vhost} }
		for _, id := range l.Sending {
			if doubted[named(id)] > 0 {
				open[named(id)]++
			}
		}
		for i, id := range slices.Concat(l.Moved, l.Stayed) {
			switch m, moved := named(id), i < len(l.Moved); {
			case doubted[m] > 0:
				open[m]--
				if moved {
					withdrawn = append(withdrawn, m)
				}
			case moved:
				visit(source, id)
			}
		}
	}
	for _, m := range withdrawn {
		if doubted[m]--; doubted[m] < open[m] {
			visit(Place{m.Queue, m.Vhost}, m.ID)
		}
	}
	return nil
}

// IsOn reports whether the run was made on a broker that has one of these addresses, or through this context.
func (s Start) IsOn(addresses []string, context string) bool {
	return slices.Contains(addresses, s.Broker) || context != "" && context == s.Context
}

// Chain is a run and those that resumed it or were resumed by it, oldest first. all is as List gives it.
func Chain(run Run, all []Run) []Run {
	first := run.Run
	if run.Resumes != "" {
		first = run.Resumes
	}
	chain := slices.DeleteFunc(slices.Clone(all), func(r Run) bool { return r.Run != first && r.Resumes != first })
	slices.Reverse(chain)
	if len(chain) == 0 {
		return []Run{run}
	}
	return chain
}
