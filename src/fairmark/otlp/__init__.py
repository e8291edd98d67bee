"""Agent runs out of OpenTelemetry traces. Pure, so that the server and the file reader find the same runs.

`from_json` and `from_protobuf` give spans, `conventions` reduces each to a sighting that holds no text, and `runs`
puts a trace's sightings together.
"""
