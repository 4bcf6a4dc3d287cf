package letters

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/bolthole-dev/bolthole/internal/payload"
	"github.com/bolthole-dev/bolthole/internal/state"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
)

func (s *Page) CannotEdit() string {
	switch {
	case s.body.lines == nil:
		return "The body is still being decoded."
	case s.Shown.Redacted():
		return "An editor would show what is redacted. To change the body, plan a redrive and set a transform."
	case s.body.format == payload.XML && s.body.err == nil && s.body.form == view.AsJSON:
		return "This body is XML. Show it as text with b, and then edit it."
	case s.body.err != nil || s.body.best == view.AsHex || s.body.format != "" && s.body.format != payload.XML:
		return "This body is not text. To change it, export the message, edit the file and import it."
	}
	return ""
}

// Edit opens the body, or the user's last draft of it, in their editor.
// If they change it, send gets the message and its new body.
func (s *Page) Edit(send func(Selection, []byte)) {
	ui := s.list.UI
	file, err := state.Create("edits", state.NewID()+s.body.extension())
	if err != nil {
		ui.Fail(err)
		return
	}
	_, err = file.WriteString(cmp.Or(s.draft, s.body.text))
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(file.Name())
		ui.Fail(err)
		return
	}
	editor := strings.Fields(cmp.Or(strings.TrimSpace(ui.Getenv("VISUAL")),
		strings.TrimSpace(ui.Getenv("EDITOR")), "vi"))
	command := exec.Command(editor[0], append(editor[1:], file.Name())...)
	command.Env = ui.Env
	ui.Later(tea.ExecProcess(command, func(failed error) tea.Msg {
		text, err := os.ReadFile(file.Name())
		_ = os.Remove(file.Name())
		if failed != nil {
			err = fmt.Errorf("the editor %s failed: %w\n  Nothing was sent. Name another in EDITOR", editor[0], failed)
		}
		return shell.Posted(func() { s.edited(string(text), err, send) })
	}))
}

func (s *Page) edited(text string, err error, send func(Selection, []byte)) {
	ui := s.list.UI
	if err != nil {
		ui.Fail(err)
		return
	}
	s.draft = withoutEditorHabits(text, s.body.text)
	syntax, broken := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(s.draft), new(json.RawMessage)))
	switch {
	case s.draft == s.body.text:
		ui.Refuse("The body is unchanged, so nothing was sent; r redrives it as it is.")
	case s.draft == "":
		ui.Refuse("The body is empty, so nothing was sent.")
	case broken && s.body.best == view.AsJSON && s.body.format == "":
		ui.Refuse(fmt.Sprintf("Nothing was sent: line %d is no longer JSON (%v). E returns to your draft.",
			1+strings.Count(s.draft[:syntax.Offset], "\n"), syntax))
	default:
		send(s.Selection(), []byte(s.draft))
	}
}

// withoutEditorHabits undoes what editors add unasked: a byte order mark, carriage returns and a last newline.
func withoutEditorHabits(text, original string) string {
	if !strings.HasPrefix(original, "\ufeff") {
		text = strings.TrimPrefix(text, "\ufeff")
	}
	if !strings.Contains(original, "\r\n") {
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	if !strings.HasSuffix(original, "\n") && strings.HasSuffix(text, "\n") {
		text = strings.TrimSuffix(text[:len(text)-1], "\r")
	}
	return text
}
