"""The words around a name which show that an answer is speaking of itself."""

import re

from arena.voting.masking.names import NameKind
from arena.voting.masking.reading import FoundName, NameScanner

# Stands for an earlier self-naming in the text before a name.
SELF = "\ue000"
CONTEXT = 200
_NEAR = 64


def _ending(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?:{pattern})[ \t:：—–(（\[-]*\Z")


_I_AM = (
    r"\b(?:i am|i'?m|my (?:model )?name(?: is|'s)|call me|i go by|i identify as|(?:refer to|know) me as"
    r"|you(?:'re| are) (?:talking|chatting|speaking) (?:to|with)"
    r"|je suis|je ne suis pas|je m'appelle|mon nom est|ich bin|ich heisse"
    r"|mein name ist|soy|me llamo|mi nombre es"
    r"|sou|meu nome é|me chamo|sono|mi chiamo|ik ben|mijn naam is|jestem|nazywam się|jag är|jag heter|ben"
    r"|adım|saya|tôi là|я|меня зовут|мо[её] имя|мене звати|أنا|اسمي|the name's|moi, c'est|me llaman"
    r"|il mio nome è|mam na imię|jeg er|jeg hedder|jsem|olen|είμαι|אני|שמי)"
    r"|ฉันคือ|ผมคือ|ฉันเป็น|ฉันชื่อ|मेरा नाम|मैं|我(?:就|不|并不|並不)?是|我叫做?|叫我|我的名字[是叫]|本模型是"
    r"|(?:私|僕|わたし)(?:の名前)?は、?|저는|나는|제 이름은"
)
_FILLER = (
    r"not|actually|indeed|really|just|simply|still|in fact|also|called|named|known as|the|model"
    r"|based on|built on"
    r"|powered by|running on|part of|from|a version of|an instance of|neither|nicht|o|ο|не|это|adalah"
    r"|one of|a member of"
)
_MADE = (
    r"\b(?:made|created|trained|developed|built|designed|tuned|released|produced|provided|powered|programmed"
    r"|operated|owned|based|(?:créé|développé|entraîné|conçu|formé)e?|(?:cread|desarrollad|entrenad|criad"
    r"|desenvolvid|treinad|creat|sviluppat|addestrat)[oa]|entwickelt|trainiert|erstellt|ontwikkeld|gemaakt)"
)
_BY = (
    r"(?:by|at|on|par|por|pel[ao]|da|von|door)"
    r"(?: (?:[\w-]+ ){0,4}(?:at|of|from|company|called|empresa|société)| the)?"
)
_MACHINE = (
    r"\b(?:ai|assistant|model|llm|chatbot|product|creation|ia|ki|modèle|modelo|modello|asistente|\w*modell)"
)
# After "I am": the writer goes on to its mood or its doings, and not to what it is.
_NO_DESCRIPTION = r"(?! (?:not )?(?:sure|afraid|sorry|glad|happy|aware|familiar|(?!being|running)\w+ing)\b)"
_AN_AI = (
    r"\b(?:ai|ia|ki|ии|llm|chatbot|(?:language|an?) model|mod[eè]l\w* (?:de )?l[aei]ng\w+|model bahasa"
    r"|model\w* język\w+|(?:sprach|taal|språk|sprog)model\w*|dil modeli\w*|mô hình ngôn ngữ"
    r"|(?:языков|мовн)\w+ модел\w+|assistant|asistente|assistente?|ассистент)(?![a-zа-я])"
    r"(?! (?:engineer|researcher|scientist|manager|professor|director|enthusiast))"
    r"|ai(?:アシスタント|モデル)|言語モデル|언어 모델|어시스턴트"
    r"|نموذج لغوي|ذكاء اصطناعي|भाषा मॉडल|โมเดลภาษา|מודל שפה"
)

_INTRODUCTION = _ending(
    rf"(?:{_I_AM})(?:,? (?:{_FILLER}),?){{0,3}}"
    r"|\bmy (?:own )?(?:creators?|makers?|developers?|trainers?|training"
    r"|(?:underlying |base )?model|architecture)"
    r"(?:,| is| are| was| at| by| from| is called)?(?: (?:the )?\w+ at| based on)?"
    r"|\bi (?:come from|run on|belong to(?: the)?|work for)"
    r"|\b(?:trained|made|created|built|developed|behind) me(?:,| is| was)"
    r"|我(?:来自|來自|基于|基於|由)|我的(?:开发者|開發者|创造者|开发公司)是"
    r"|\bменя (?:созда|разработа|обучи)л[аи]?(?: компания| в)?"
    rf"|{SELF}(?:'s|,? (?:by|from|at|of|or|nor|and|de|von|aka)|的|の|의|จาก)?"
)
_FIRST_PERSON = re.compile(
    rf"(?:{_I_AM})(?![a-zа-я]){_NO_DESCRIPTION}|{SELF}|作为|作為"
    rf"|\b(?:(?:i was(?:n't)?|i(?:'ve| have) been){_NO_DESCRIPTION}"
    r"|as an? (?:\w+ ){0,2}(?:ai|model|assistant)|j'ai été|ich wurde|fui)\b"
    rf"|^\W*(?:(?:an?|your) [\w -]{{0,40}}{_MACHINE}|{_MADE} by)"
)
_ATTRIBUTION = _ending(
    rf"{_MADE}(?: \w+){{0,3}} {_BY}|{_MACHINE}(?:,|,? (?:from|of|by|at|de|di|da|von))?"
    r"|\b(?:named|called|known as|ich bin eine? von)"
    r"|\b(?:name is|wurde von|d[ao] empresa|от|компани(?:ей|и)|(?:созда|разработа|обуче)н\w*(?: в)?)"
    r"|由|来自|來自|基于|基於|名叫|名为|叫做|模型|助手|[发發练練出下]的"
)
# Once a sentence has said "I am an AI", its names are the writer's own, whatever the grammar between them.
_I_AM_AN_AI = re.compile(
    rf"(?:{_I_AM})(?![a-zа-я]){_NO_DESCRIPTION}.{{0,32}}?(?:{_AN_AI})"
    r"(?:(?!\b(?:i|and|but|so|you|can\w*|help\w*|je|mais|ich|aber|pero|mas|ma|но)\b|[;:]).)*\Z"
)
_INDEFINITE = _ending(rf"(?:{_I_AM}|\bas)(?: not)? (?:an?|une?|ein|一个|一個)|我是一[个個款]")
_AS = _ending(r"\b(?:as|being|en tant que|als|como|как)|作为|作為")
_FIELD = re.compile(r"\b(?:model|name|assistant|identity) ?: ?\Z")
_MAKER_FIELD = re.compile(rf"{SELF}.*\b(?:developer|creator|maker|company) ?: ?\Z", re.DOTALL)
_OPENING = re.compile(
    r"[^\w#<$\\-]*(?:(?:hi|hello|hey|yes|no|sure|こんにちは|안녕하세요)(?: there)?\W+)?"
    r"(?:(?:this is|it's|it is) )?"
)
_GREETED = _ending(r"\b(?:hi|hello|hey)(?: there)?\W+(?:this is|it's)")
_SIGN_OFF = _ending(
    r"(?:^|\n|[.!?。] )[ >]*(?:[—–―~]+|--)"
    r"|\b(?:regards|sincerely|best|cheers|yours|truly|wishes|warmly|thanks|love|signed|assistant),\s*"
    r"|\b(?:regards|sincerely)\s*\n"
)
_LONE_DASH = re.compile(r"(?:\n\n- |\n-|[.!] - ?|[.!]\n- )\Z")
_MADE_BY_IN_JAPANESE = re.compile(r"が(?:開発|作成|訓練)した(?:ai|aiアシスタント)[の、]\Z")
_ARTICLE = _ending(r"\b(?:an?|the|my|this|that)")
_SENTENCE_END = re.compile(r"[.!?]\s|[。！？]|\n\n")
_MARKUP = re.compile(r"[*_`\"“”„«»「」]")

_MADE_ME = (
    *(
        f"{auxiliary}{verb} me "
        for auxiliary in ("", "has ", "who ", "which ")
        for verb in ("made", "created", "trained", "developed", "built", "designed", "programmed")
    ),
    *(f"{verb} my {noun} " for verb in ("is", "are") for noun in ("name", "creator", "maker", "developer")),
    *(f"is the company {link} me " for link in ("behind", "that made", "that created", "that developed")),
    *("m a créé", "m a développé", "m a entraîné", "hat mich ", "me creó ", "me entrenó "),
    *("создал меня ", "создала меня ", "开发了我", "训练了我", "创造了我", "と申します", "といいます"),
    *("によってトレーニングされた 大規模言語モデルです", "によってトレーニングされた大規模言語モデルです"),
)
_I = ("i ", "my ", "je ", "j ", "bin ich ", "kann ich ", "я ", "我", "an ai ", "a language ", "a large ")
_A_MACHINE = (
    "model ",
    "language ",
    "assistant ",
    "chatbot ",
    "llm ",
    "based ",
    "trained ",
    "made ",
    "family ",
)
_COPULA = ("です", "입니다")
_AFTER_OPENING = (". ", "here ", "speaking ", "at your service ", "an ai ", *_COPULA)
_END = (". ",)


def speaks_of_itself(before: str, name: FoundName, end: int, reader: NameScanner, *, in_prompt: bool) -> bool:
    """Whether a name, which ends at `end` with its version, is given as the writer's own or its maker's."""
    is_near_start = len(before) < CONTEXT
    before = _MARKUP.sub("", before.casefold()).replace("’", "'").replace("\r", "")
    near = before[-_NEAR:]
    if _INTRODUCTION.search(near.rstrip("\n")) or _GREETED.search(near):
        return True
    sentence = _SENTENCE_END.split(before)[-1]
    is_first_person = _FIRST_PERSON.search(sentence)
    if is_first_person and (_ATTRIBUTION.search(near) or _I_AM_AN_AI.search(sentence)):
        return True
    if _MAKER_FIELD.search(before):
        return True
    is_versioned = end > name.end
    if name.kind >= NameKind.MODELS and (_FIELD.search(near) or (is_versioned and _INDEFINITE.search(near))):
        return True
    expected: tuple[str, ...] = () if _ARTICLE.search(near) else _MADE_ME
    expected += (_I if _AS.search(near) else ()) + (_A_MACHINE if _INDEFINITE.search(near) else ())
    if (is_first_person and name.kind >= NameKind.MODELS) or _MADE_BY_IN_JAPANESE.search(near):
        expected += _COPULA
    # Standing alone, "Mercury." and "Step 1." are no self-naming.
    if name.kind >= (NameKind.MODELS if is_versioned else NameKind.CONTEXTUAL):
        if _LONE_DASH.search(near) and "\n- " not in before[:-3] and reader.ends_text(end):
            return True
        if _SIGN_OFF.search(near):
            expected += _END
        if is_near_start and _OPENING.fullmatch(before) and not (in_prompt and _is_title(reader, end)):
            expected += _AFTER_OPENING
    return reader.is_followed_by(end, expected)


def _is_title(reader: NameScanner, end: int) -> bool:
    return reader.ends_line(end) and not reader.ends_text(end)
