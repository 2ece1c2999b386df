package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"
)

type job struct {
	Package, Type string
	Body          []byte
	Headers       map[string]string
	Secrets       []string
	Now           int64
}

var parsers = map[string]func(job) [2]any{}
var verifiers = map[string]func(time.Time, []byte, http.Header, ...string) error{}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parser[E interface{ EventName() string }](parse func([]byte, string) (E, error)) func(job) [2]any {
	return func(j job) [2]any {
		event := must(parse(j.Body, j.Type))
		dump := string(must(json.Marshal(event)))
		if strings.HasSuffix(fmt.Sprintf("%T", event), ".UnknownEvent") {
			return [2]any{nil, dump}
		}
		return [2]any{event.EventName(), dump}
	}
}

func verdict(j job) string {
	header := http.Header{}
	for name, value := range j.Headers {
		header.Set(name, value)
	}
	err := verifiers[j.Package](time.Unix(j.Now, 0), j.Body, header, j.Secrets...)
	if err == nil {
		return "ok"
	}
	words := map[string]string{"missing": "missing", "malformed": "malformed", "match": "wrong", "ago": "stale", "empty": "secret"}
	for word, name := range words {
		if strings.Contains(err.Error(), word) {
			return name
		}
	}
	return err.Error()
}

func main() {
	var jobs []job
	must(0, json.NewDecoder(os.Stdin).Decode(&jobs))
	answers := make([][2]any, len(jobs))
	for at, j := range jobs {
		if j.Now == 0 {
			answers[at] = parsers[j.Package](j)
		} else {
			answers[at] = [2]any{verdict(j), "null"}
		}
	}
	must(0, json.NewEncoder(os.Stdout).Encode(answers))
}
