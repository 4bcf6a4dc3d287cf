package journal

import (
	"slices"

	"github.com/bolthole-dev/bolthole/internal/safe"
)

// RestoreCommand puts the messages of the run's backup back, if it is typed where the run's own command was.
func (s Start) RestoreCommand(backup string) string {
	target := []string{"--to-queue", s.Source}
	if len(s.Sources) > 0 {
		target = []string{"--restore"}
	}
	return safe.Command(slices.Concat([]string{"bolthole", "import", backup}, target, s.Flags)...)
}

// ResumeCommand finishes the run. It is "" if the journal does not hold all that is needed.
func (s Start) ResumeCommand() string {
	if s.Options == nil || s.Options.Obstacle != "" {
		return ""
	}
	return safe.Command("bolthole", "resume", s.Run)
}

// UndoCommand takes the run back.
func (s Start) UndoCommand() string { return safe.Command("bolthole", "undo", s.Run) }

// restoreAnywhere is RestoreCommand for later, when another context or vhost may be the default.
func (s Start) restoreAnywhere(backup string) string {
	s.Flags = slices.Clone(s.Flags)
	for _, flag := range [][]string{{"--context", s.Context}, {"--vhost", s.Vhost}} {
		if flag[1] != "" && !slices.Contains(s.Flags, flag[0]) {
			s.Flags = append(s.Flags, flag...)
		}
	}
	return s.RestoreCommand(backup)
}
