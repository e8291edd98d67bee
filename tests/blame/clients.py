"""One call to a model through each real client, with no retries. Each takes the provider's address."""

import asyncio
import functools
import urllib.request
from contextlib import closing

import agents
import boto3
import botocore.config
import httpx
import openai
import pydantic
import pydantic_ai
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from pydantic_ai.models.openai import OpenAIResponsesModel
from pydantic_ai.providers.openai import OpenAIProvider

from serving import LOCAL

MESSAGES = [{"role": "user", "content": "Hello"}]


def patience(url):
    return 0.05 if url.endswith("silence") else 30


def _options(url):
    return {"base_url": url, "api_key": "none", "max_retries": 0, "timeout": patience(url)}


def _openai(url):
    return openai.OpenAI(**_options(url), http_client=openai.DefaultHttpxClient(**LOCAL))


def async_openai(url):
    return openai.AsyncOpenAI(**_options(url), http_client=openai.DefaultAsyncHttpxClient(**LOCAL))


def openai_chat(url):
    with _openai(url) as client:
        client.chat.completions.create(model="m", messages=MESSAGES)


def openai_stream(url):
    with _openai(url) as client, client.responses.stream(model="m", input="Hello") as events:
        events.get_final_response()


def claude(url):
    import anthropic  # it takes seconds, which only the worker that runs this should spend

    with anthropic.Anthropic(**_options(url), http_client=anthropic.DefaultHttpxClient(**LOCAL)) as client:
        list(client.messages.create(model="m", messages=MESSAGES, max_tokens=9, stream=True))


def bedrock(url, key="none"):
    config = botocore.config.Config(retries={"total_max_attempts": 1}, read_timeout=patience(url), proxies={})
    with closing(_aws(key).client("bedrock-runtime", endpoint_url=url, config=config)) as client:
        list(client.converse_stream(modelId="m", messages=[{"role": "user", "content": [{"text": "Hello"}]}])["stream"])


def bedrock_without_credentials(url):
    bedrock(url, key=None)


@functools.cache
def _aws(key):
    return boto3.Session(key, key, region_name="us-east-1")


def plain_httpx(url):
    httpx.post(url, json={}, timeout=patience(url), **LOCAL).raise_for_status()


def plain_urllib(url):
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, b"{}", patience(url)).read()


def lite(url):
    import litellm  # only once the environment has told it to fetch no prices

    litellm.telemetry, litellm.suppress_debug_info = False, True
    model = "anthropic/m" if "claude" in url else "openai/m"
    options = {"api_base": url, "api_key": "none", "max_retries": 0, "timeout": patience(url), "max_tokens": 9}
    list(litellm.completion(model, MESSAGES, stream="stream" in url, **options))


class Order(pydantic.BaseModel):
    number: int


def openai_agents(url, runner=agents.Runner):
    async def run():
        async with async_openai(url) as client:
            agent = agents.Agent("support", model=agents.OpenAIResponsesModel("m", client), output_type=Order)
            async for _ in runner.run_streamed(agent, "Hello").stream_events():
                pass

    asyncio.run(run())


def pydantic_agent(url, **options):
    async def run():
        async with async_openai(url) as client:
            model = OpenAIResponsesModel("m", provider=OpenAIProvider(openai_client=client))
            async with pydantic_ai.Agent(model, name="support", **options).run_stream("Hello") as result:
                await result.get_output()

    asyncio.run(run())


def langchain_agent(url, create=create_agent):
    clients = {
        "http_client": openai.DefaultHttpxClient(**LOCAL),
        "http_async_client": openai.DefaultAsyncHttpxClient(**LOCAL),
    }
    model = ChatOpenAI(model="m", use_responses_api=True, streaming=True, **_options(url), **clients)
    create(model, name="support").invoke({"messages": "Hello"})
