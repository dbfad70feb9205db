import pytest

from rowsieve.config import Web
from tests.unit.config.samples import MINIMAL, field_filter, view


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("${A}:${A}", "x:x"),
        ("${B:-h:1}", "h:1"),
        ("${EMPTY:-d}", "d"),
        ("${EMPTY}", ""),
        ("${B:-}", ""),
        ("$${A} $A a$$b", "${A} $A a$$b"),
        ("${NESTED}", "${A} #: ["),
    ],
)
def test_variables_expand_once_and_as_in_a_shell(read, written, value):
    topology = read(MINIMAL + f"kafka:\n  client.id: {written}\n", A="x", EMPTY="", NESTED="${A} #: [")
    assert topology.kafka["client.id"] == value


def test_variables_expand_in_names_numbers_and_switches(read):
    text = MINIMAL.replace("shop", "shop-${N}") + "state_dir: /s/${N}\nweb:\n  port: ${N}\n  enabled: ${ON:-no}\n"
    topology = read(text, N="7")
    assert (topology.spec.name, str(topology.state_dir)) == ("shop-7", "/s/7")
    assert topology.web == Web(port=7, enabled=False)


def test_variables_stay_text_in_rules_even_where_a_setting_shares_the_anchor(read):
    topology = read(field_filter("=", "value: &v ${A}") + "    where: a = '${A}'\nkafka: {client.id: *v}", A="x")
    only = topology.spec.views[0]
    assert (only.filters[0].value, only.where.text, topology.kafka["client.id"]) == ("${A}", "a = '${A}'", "x")


def test_every_unset_variable_is_named(refusal):
    message = refusal(MINIMAL + "kafka:\n  client.id: ${ONE}${TWO}\n")
    assert "ONE is not set" in message
    assert "TWO is not set" in message


@pytest.mark.parametrize("written", ["${A", "${}", "${A-x}", "${A:-${A}}"])
def test_a_malformed_variable_is_refused(refusal, written):
    assert "starts no variable" in refusal(MINIMAL + f"state_dir: {written}", A="x")


@pytest.mark.parametrize(
    ("section", "name"),
    [
        *(("kafka", name) for name in ("group.id", "group.protocol", "isolation.level", "transactional.id", "acks")),
        *(("kafka", name) for name in ("request.required.acks", "topic.auto.offset.reset", "ENABLE_AUTO_COMMIT")),
        ("topic_config", "cleanup.policy"),
        ("topic_config", "message.timestamp.type"),
    ],
)
def test_a_property_that_the_guarantee_depends_on_is_refused(refusal, section, name):
    assert f"t.yaml:6 ({section}): {name} is set by Rowsieve" in refusal(MINIMAL + f"{section}:\n  {name}: x")


def test_the_alias_of_bootstrap_servers_is_not_overridden_by_the_default(read):
    assert read(MINIMAL + "kafka: {metadata.broker.list: 'k:1'}").kafka == {"bootstrap.servers": "k:1"}


def test_secrets_are_collected_whole_and_in_their_parts_and_stay_out_of_the_repr(read):
    text = """
kafka:
  sasl.username: me
  sasl.password: ${PASSWORD}
  ssl.key.pem: s3-pem
  ssl.key.location: /etc/key
  sasl.jaas.config: Module password="s3-jaas";
schema_registry:
  url: https://me:s3%40url@one,https://two:8081
  basic.auth.user.info: me:s3-basic
"""
    topology = read(MINIMAL + text, PASSWORD="s3-sasl")
    parts = {"s3-sasl", "s3-pem", "s3-jaas", "s3%40url", "s3@url", "s3-basic"}
    assert set(topology.secrets) == parts | {"me:s3-basic", 'Module password="s3-jaas";'}
    assert "s3-" not in repr(topology)


@pytest.mark.parametrize(
    "text",
    [
        *(f"kafka:\n  sasl.password: {v}" for v in ("*hunter2", "!hunter2", "[hunter2]", "'hunter2", "${hunter2")),
        *(f"kafka:\n  sasl.password: {v}" for v in ("{hunter2}", "@hunter2", "hunter2: x", "\u201chunter2\u201d")),
        "kafka: {sasl.password: a,hunter2}",
        "kafka: {sasl.password:hunter2}",
        "kafka:\n  sasl.password=hunter2",
        "kafka:\n  sasl.password: hunter2\n  sasl.password: hunter2",
        "kafka:\nsasl.password: hunter2",
        "schema_registry: https://me:hunter2@host",
        "schema_registry: {url: x, basic.auth.userinfo: 'me:hunter2'}",
    ],
)
def test_a_mistake_around_a_password_does_not_show_it(refusal, text):
    assert "hunter2" not in refusal(view() + text)
