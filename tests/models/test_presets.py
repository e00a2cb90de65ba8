import pytest

from hookline.core.errors import HooklineError
from hookline.models.choice import NoModelError
from hookline.workspace.workspace import Workspace
from tests.support.script import bash, call

KEY = "preset-key-0123456789"
PROBE = "echo ${#AZURE_OPENAI_API_KEY}"


def chosen(project, *names):
    return Workspace(project.root, project.environ).models.choose(*names)[0]


@pytest.mark.parametrize(
    ("provider", "address"),
    [
        ("deepseek", "https://api.deepseek.com/v1"),
        ("mistral", "https://api.mistral.ai/v1"),
        ("groq", "https://api.groq.com/openai/v1"),
        ("xai", "https://api.x.ai/v1"),
    ],
)
def test_a_preset_applies_only_when_it_is_named(project, provider, address):
    project.configure({"chat.defaultModel": "auto"})
    project.environ[f"{provider.upper()}_API_KEY"] = KEY
    model = chosen(project, f"{provider}:m")
    assert (model.base_url, model.key) == (address, KEY)
    with pytest.raises(NoModelError):
        chosen(project)
    project.environ["GEMINI_API_KEY"] = "other"
    assert chosen(project).provider == chosen(project, provider).provider == "gemini"


def test_an_entry_with_its_own_address_inherits_nothing(project):
    project.environ["MISTRAL_API_KEY"] = KEY
    project.configure({"providers": {"mistral": {"temperature": 0}}})
    assert chosen(project, "mistral:m").traits.call_ids == "mistral"
    own = {"baseUrl": project.model.url}
    project.configure({"providers": {"mistral": own, "azure": own}})
    model = chosen(project, "mistral:m")
    assert (model.key, model.traits.call_ids) == ("", "standard")
    assert chosen(project, "azure:m").api == "chat"


@pytest.mark.parametrize(
    "ending",
    [
        "",
        "/",
        "/openai/v1",
        "/openai/v1/",
        "/openai/v1/responses",
        "/openai/responses?api-version=2025-04-01-preview",
        "/openai/deployments/m/chat/completions?api-version=2025-01-01-preview",
    ],
)
def test_azure_needs_its_endpoint_and_its_key(project, ending):
    with pytest.raises(HooklineError, match="AZURE_OPENAI_ENDPOINT"):
        chosen(project, "azure:m")
    project.environ["AZURE_OPENAI_ENDPOINT"] = f"https://team.example{ending}"
    with pytest.raises(HooklineError, match="AZURE_OPENAI_API_KEY"):
        chosen(project, "azure:m")
    project.environ["AZURE_OPENAI_API_KEY"] = KEY
    assert chosen(project, "azure:m").base_url == "https://team.example/openai/v1"


@pytest.fixture
def azure(project, model):
    endpoint = f"http://127.0.0.1:{model.server_port}"
    project.environ |= {"AZURE_OPENAI_ENDPOINT": endpoint, "AZURE_OPENAI_API_KEY": KEY}


@pytest.mark.usefixtures("azure")
def test_the_key_is_hidden_only_while_its_provider_is_in_use(project, model):
    project.agent(hooks={"stop": [{"command": f"{PROBE} >> seen"}]})
    model.script(*(step for _ in range(3) for step in (bash(PROBE), "Done.")))
    prompts = "go", "/model azure:m", "go", "/model mock:m", "go"
    seen = project.converse(*prompts, trust_all_tools=True)
    lengths = [str(len(KEY)), "0", str(len(KEY))]
    assert [result.text.strip() for result in seen.results] == lengths
    assert project.read("seen").split() == lengths


@pytest.mark.usefixtures("azure")
def test_the_key_is_hidden_from_a_subagent_that_uses_it(project, model):
    project.write("~/.kiro/agents/helper.json", {"tools": ["*"], "model": "azure:m"})
    delegate = call("invoke_sub_agent", name="helper", prompt="go")
    project.results_of(delegate, bash(f"{PROBE} > seen"), "Helped.")
    assert project.read("seen") == "0\n"


def test_claude_gets_cache_markers_through_any_gateway(project):
    names = "mock:vertex/Claude-Sonnet-5", "mock:gpt-5", "ollama:qwen-claude-distill"
    assert [chosen(project, name).traits.cache_markers for name in names] == [True, False, False]


def test_openrouter_always_gets_an_output_limit_that_fits(project):
    project.environ["OPENROUTER_API_KEY"] = KEY
    project.configure({"models": {"openrouter:a/small": {"contextWindow": 8000}}})
    names = "openrouter", "openrouter:a/other", "openrouter:a/small"
    limits = [chosen(project, name).traits.max_output_tokens for name in names]
    assert limits == [32_000, 16_384, 2000]
