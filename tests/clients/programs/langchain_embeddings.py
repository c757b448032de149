"""LangChain's embeddings, which send token ids."""

import sys

from langchain_openai import OpenAIEmbeddings

print(OpenAIEmbeddings(model="text-embedding-3-small").embed_documents(sys.argv[1:]))
