package doctor

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/safe"
)

// commandAbout writes a command about one queue or exchange.
func (v *vhostRun) commandAbout(command, name string, flags ...string) string {
	flags = slices.Concat(flags, v.flags[v.vhost])
	if strings.HasPrefix(name, "-") {
		return safe.Command(slices.Concat([]string{"bolthole", command}, flags, []string{"--", name})...)
	}
	return safe.Command(slices.Concat([]string{"bolthole", command, name}, flags)...)
}

// command writes a command about a whole vhost.
func (e *run) command(vhost, command string) string {
	return safe.Command(append([]string{"bolthole", command}, e.flags[vhost]...)...)
}

func (v *vhostRun) exportCommand(q *queue) string {
	return v.commandAbout("export", q.Name, "--file", notInFileName.ReplaceAllString(q.Name, "_")+".jsonl")
}

var notInFileName = regexp.MustCompile(`^[.-]|[^\w.-]`)

func onNode(node string, words ...string) string {
	return safe.Command(append([]string{"rabbitmqctl", "--node", node}, words...)...)
}

// FixCommand is the command line that applies the fix of a check's findings.
func FixCommand(check string, subjects, flags []string) string {
	if slices.ContainsFunc(subjects, func(name string) bool { return strings.HasPrefix(name, "-") }) {
		return safe.Command(slices.Concat([]string{"bolthole", "fix", check}, flags, []string{"--"}, subjects)...)
	}
	return safe.Command(slices.Concat([]string{"bolthole", "fix", check}, subjects, flags)...)
}

func toJSON(value any) string {
	doc, _ := json.Marshal(value) // all of it came from JSON
	return string(doc)
}
