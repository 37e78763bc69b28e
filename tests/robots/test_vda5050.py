import json
import time
from datetime import datetime

import jsonschema
import pytest

from handwatch.messages import Signal
from tests.robots.fake_vehicle import STEERING, FakeVehicle
from tests.support.bridges import alert, command
from tests.support.commands import free_port, wait_for

SETTINGS = {
    "kind": "vda5050",
    "manufacturer": "acme",
    "serial": "agv-1",
    "resume_after_s": 0.1,
    "confirm_s": 0.5,
}


@pytest.fixture
def make_vehicle(mosquitto):
    vehicles = []
    yield lambda **options: vehicles.append(FakeVehicle(mosquitto.port, **options)) or vehicles[-1]
    for vehicle in vehicles:
        vehicle.close()


@pytest.fixture
def start(run_bridge, mosquitto):
    return lambda **more: run_bridge({**SETTINGS, "port": mosquitto.port, **more})


def release(run, vehicle):
    vehicle.wait_until(paused=True)
    run.tell(alert("clear"))
    vehicle.wait_until(paused=False)


@pytest.mark.parametrize("version", ["2.1", "3.0"])
def test_pauses_on_stop_slow_silence_and_shutdown(version, make_vehicle, start):
    vehicle = make_vehicle(version=version)
    run = start(version=version)
    for halt in (lambda: alert("stop"), lambda: alert("slow"), lambda: alert("clear", valid_for_s=0.2)):
        release(run, vehicle)
        run.tell(halt())
    release(run, vehicle)
    run.end()
    vehicle.wait_until(paused=True)
    release(start(version=version), vehicle)  # a restarted bridge knows its predecessor's pause


@pytest.mark.parametrize("version", ["2.1", "3.0"])
def test_all_it_sends_fits_the_official_schema(version, make_vehicle, start, schemas):
    vehicle = make_vehicle(version=version)
    run = start(version=version)
    release(run, vehicle)
    run.tell(command("start"), command("left"))
    wait_for(lambda: vehicle.actions("turnLeft" if version == "2.1" else "clearInstantActions"))
    run.end()
    schema = lambda name: json.loads((schemas / f"vda5050/{version}.0/{name}.schema").read_text())  # noqa: E731
    jsonschema.validate(vehicle.state(), schema("state"))
    validator = jsonschema.Draft202012Validator(schema("instantActions"))
    for message in vehicle.messages:
        validator.validate(message)
    ids = [message["headerId"] for message in vehicle.messages]
    assert ids == list(range(ids[0], ids[0] + len(ids)))


def test_resends_a_pause_and_reports_it_until_it_is_confirmed(make_vehicle, start):
    vehicle, run = make_vehicle(), start()
    release(run, vehicle)
    vehicle.deaf, before = True, len(vehicle.actions("startPause"))
    run.tell(alert("stop"))
    run.wait_for_problem("did not confirm startPause")
    wait_for(lambda: len(vehicle.actions("startPause")) >= before + 3)
    vehicle.deaf = False
    run.wait_for_problem("")
    assert vehicle.paused
    assert len({action["actionId"] for action in vehicle.actions("startPause")[before:]}) == 1


def test_leaves_a_pause_that_was_there_first(make_vehicle, start):
    vehicle, run = make_vehicle(paused=True), start()
    run.tell(alert("clear"))
    run.wait_for_problem("not by this bridge")
    run.tell(command("start"), command("straight"))
    run.wait_for_problem("cannot be steered")
    assert not vehicle.actions("stopPause", *STEERING)


def test_leaves_its_pause_once_fleet_control_has_joined_it(make_vehicle, start):
    vehicle, run = make_vehicle(), start()
    vehicle.wait_until(paused=True)
    vehicle.order_from_fleet("startPause", "fleet-1")
    run.wait_for_problem("")
    run.tell(alert("clear"))
    run.wait_for_problem("not by this bridge")
    assert not vehicle.actions("stopPause")


def test_pauses_again_if_somebody_resumes_during_a_stop(make_vehicle, start):
    vehicle, run = make_vehicle(), start()
    vehicle.wait_until(paused=True)
    vehicle.press_button(paused=False)
    release(run, vehicle)


def test_steering_expires_and_the_vehicle_then_waits_for_a_reset(make_vehicle, start):
    vehicle, run = make_vehicle(), start(heartbeat_topic="beat")
    vehicle.wait_until(paused=True)
    run.tell(alert("slow"), command("start"), held := command("right", valid_for_s=30))
    vehicle.wait_until(paused=False)
    values = {p["key"]: p["value"] for p in vehicle.actions("turnRight")[0]["actionParameters"]}
    assert datetime.fromisoformat(values["validUntil"]).timestamp() == pytest.approx(held.t + 30, abs=0.002)
    assert values["speedFraction"] == 0.5
    run.tell(alert("clear"), command("right", valid_for_s=0.1))
    vehicle.wait_until(paused=True)
    beats = len(vehicle.heartbeats)
    wait_for(lambda: len(vehicle.heartbeats) > beats + 4)
    assert vehicle.paused and not vehicle.heartbeats[-1]["mayDrive"]
    run.tell(Signal("bench", time.time(), "reset"))
    vehicle.wait_until(paused=False)


def test_at_a_manual_station_a_restarted_bridge_waits_for_a_reset(make_vehicle, run_bridge, mosquitto):
    vehicle = make_vehicle()
    run = run_bridge({**SETTINGS, "port": mosquitto.port}, resume="manual")
    vehicle.wait_until(paused=True)
    run.tell(alert("clear"))
    time.sleep(0.5)
    assert vehicle.paused
    run.tell(Signal("bench", time.time(), "reset"))
    vehicle.wait_until(paused=False)


def test_a_vehicle_that_cannot_be_steered_is_not_let_loose_on_its_order(make_vehicle, start):
    vehicle, run = make_vehicle(steerable=False), start()
    vehicle.wait_until(paused=True)
    run.tell(alert("clear"), command("start"), command("straight"))
    run.wait_for_problem("did not confirm steering")
    assert not vehicle.actions("stopPause")


def test_survives_junk_and_a_restart_of_the_broker(make_vehicle, start, mosquitto):
    vehicle, run = make_vehicle(), start()
    release(run, vehicle)
    for topic in ("state", "connection"):
        for junk in (b"\xff", b"null", b'{"actionStates": 3}'):
            vehicle.client.publish(f"{vehicle.topic}/{topic}", junk)
    mosquitto.stop()
    run.wait_for_problem("broker")
    run.tell(alert("stop"))
    mosquitto.start()
    release(run, vehicle)


def test_the_broker_pauses_the_vehicle_when_the_bridge_is_killed(
    make_vehicle, mosquitto, start_handwatch, tmp_path
):
    vehicle = make_vehicle()
    keys = "\n".join(
        f"{key} = {value!r}"
        for key, value in {**SETTINGS, "port": mosquitto.port, "resume_after_s": 2}.items()
    )
    (tmp_path / "site.toml").write_text(f"live.port = {free_port()}\n[[stations.gate.bridges]]\n{keys}")
    process = start_handwatch("bridge", "site.toml")
    wait_for(lambda: vehicle.actions("stopPause") and not vehicle.paused)
    before = len(vehicle.messages)
    process.kill()
    vehicle.wait_until(paused=True)
    assert vehicle.messages[before:][-1]["actions"][0]["actionId"].startswith("handwatch-halt-")


def test_tls_and_credentials(mosquitto, loopback_certificate, make_vehicle, start, monkeypatch, caplog):
    mosquitto.add_secure_port(loopback_certificate, "cell", "s3cret-word")
    vehicle = make_vehicle()
    cert, key = map(str, loopback_certificate)
    secure = {"port": mosquitto.secure_port, "tls": True, "cert_file": cert, "key_file": key}
    monkeypatch.setenv("HANDWATCH_MQTT_USERNAME", "cell")
    monkeypatch.setenv("HANDWATCH_MQTT_PASSWORD", "s3cret-wrong")
    refused = start(**secure, ca_file=cert)
    refused.wait_for_problem("check HANDWATCH_MQTT_USERNAME")
    monkeypatch.setenv("HANDWATCH_MQTT_PASSWORD", "s3cret-word")
    start(**secure).wait_for_problem("certificate verify failed")
    start(**secure, ca_file=cert, host="localhost").wait_for_problem("not valid for 'localhost'")
    assert not vehicle.messages
    release(start(**secure, ca_file=cert), vehicle)
    assert "refused" in caplog.text
    assert "s3cret" not in caplog.text + repr(refused.sent)
