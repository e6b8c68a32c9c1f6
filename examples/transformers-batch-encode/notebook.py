# %%
from transformers import AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained("distilbert/distilbert-base-uncased")

# %%
questions = ["Is the museum open on Mondays?", "Where can I park?"]
longest = max(len(tokenizer.tokenize(question)) for question in questions)

# %%
batch = tokenizer.batch_encode_plus(questions, padding="max_length", max_length=longest + 2)
