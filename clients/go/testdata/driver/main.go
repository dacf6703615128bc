// The Go client's driver for the scenarios that all clients share: driver CONTRACT ROLE SERVER...
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"log"
	"os"
	"strings"

	"readygate"
)

type event map[string]any

// row has the check's columns by name.
type row map[string]string

func (r row) Scan(into ...any) error {
	for number, column := range []string{"database", "role", "started", "system_identifier", "timeline"} {
		*into[number].(*string) = r[column]
	}
	return nil
}

func main() {
	gate, err := readygate.New(context.Background(), readygate.Options{
		Contract:       os.Args[1],
		Role:           os.Args[2],
		Servers:        os.Args[3:],
		Target:         os.Getenv("READYGATE_TARGET"),
		TLS:            os.Getenv("READYGATE_TLS") != "",
		CAFile:         os.Getenv("READYGATE_CA"),
		ClientCertFile: os.Getenv("READYGATE_CLIENT_CERT"),
		ClientKeyFile:  os.Getenv("READYGATE_CLIENT_KEY"),
		ServerName:     os.Getenv("READYGATE_SERVER_NAME"),
		TokenFile:      os.Getenv("READYGATE_TOKEN_FILE"),
	})
	if err != nil {
		log.Fatal(err)
	}
	defer gate.Close()
	go gate.Run(func(activation *readygate.Activation) error {
		emit(event{"event": "opened", "timeline": activation.Verdict().Epoch.Timeline})
		<-activation.Done()
		emit(event{"event": "ended"})
		return nil
	})
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		emit(answer(gate, lines.Text()))
	}
}

func answer(gate *readygate.Gate, line string) event {
	switch command, argument, _ := strings.Cut(line, " "); command {
	case "look":
		verdict, kinds := gate.Verdict(), []string{}
		for _, finding := range verdict.Findings {
			kinds = append(kinds, finding.Kind)
		}
		return event{"event": command, "open": verdict.IsOpen(), "code": verdict.Code, "findings": kinds, "traceId": verdict.TraceID}
	case "query":
		return event{"event": command, "sql": gate.Current().ConnectionCheckSQL()}
	case "verify":
		var found row
		if err := json.Unmarshal([]byte(argument), &found); err != nil {
			log.Fatal(err)
		}
		return event{"event": command, "ok": gate.Current().Verify(found) == nil}
	case "probe":
		activation := gate.Current()
		contract, major := activation.Contract(), activation.Verdict().ServerMajor
		return event{"event": command, "contractName": contract.Name, "contractVersion": contract.Version, "serverMajor": major, "migrationIds": contract.MigrationIDs}
	}
	panic("unknown command: " + line)
}

func emit(said event) {
	if err := json.NewEncoder(os.Stdout).Encode(said); err != nil {
		log.Fatal(err)
	}
}
