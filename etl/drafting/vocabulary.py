"""What the words in column names usually mean, in English and the larger languages of trade.

A name is a hint that the values can overrule, and values alone decide where no word is known.
Words are written without accents. `*` stands for any letters, as compounds and plurals need.
"""

import re
from collections.abc import Iterable


class Words:
    def __init__(self, text: str) -> None:
        self._pattern = re.compile("|".join(word.replace("*", ".*") for word in text.split()))

    def __contains__(self, word: str) -> bool:
        return self._pattern.fullmatch(word) is not None

    def among(self, words: Iterable[str]) -> bool:
        return any(word in self for word in words)


# Identifiers
ID = Words(
    "id key code cod codigo codice kod "
    "sku upc ean gtin isbn asin iban uuid guid ref reference pk fk sk schlussel "
    "kennung matricule код артикул 编号 代码 番号 コート"
)
NUMBER = Words("no nr num nbr number numero nummer numer n номер")  # an identifier last, but a count first
ARTICLE_CODE = Words("sku upc ean gtin asin stock")
DOCUMENT = Words(
    "order invoice receipt transaction txn ticket booking reservation basket bill sale purchase shipment "
    "delivery payment claim visit session po bestell* auftrag* rechnung* beleg* commande facture pedido "
    "factura fatura fattura ordine factuur zamowieni* faktur* заказ* 订单 注文"
)
DEAL = Words("sale purchase payment bill claim delivery shipment")  # alone, more often an amount or a method
POSITION = Words(
    "row line index idx seq sequence pos position revision version unnamed zeile ligne linea riga"
)
PARENT = Words("parent supervisor manager boss reports superior vorgesetzt* jefe padre responsable")

# Names of things
NAME = Words(
    "name title description desc label nom libelle nombre nome naam nazwa bezeichnung descri* 名称 名"
)
FIRST_NAME = Words("firstname fname givenname forename vorname prenom voornaam")
LAST_NAME = Words("lastname lname surname familyname nachname apellido* cognome sobrenome achternaam")
NAME_PART = Words("mi middlename initials suffix salutation")
GROUP = Words(
    "*categor* *kategori* type typ tipo class classe klasse *group *gruppe groupe grupo gruppo family famil* "
    "department abteilung division segment* genre brand marke marque marca sector industry branche"
)
CHOICE = Words("status tier grade priority flag method mode via zone channel region center centre *stelle")
LEVEL = Words(
    "level store shop branch vendor supplier customer "
    "client product account employee room floor gate route year month day week weekday quarter hour period "
    "*jahr monat annee mois ano mes anno mese filiale kunde cliente tienda magasin"
)
CALENDAR = Words("year month quarter week weekday day jahr monat quartal annee mois ano mes anno mese")
YEAR = Words("year yr jahr annee ano anno jaar rok ar год 年")
MONTH = Words("month monat mois mes mese maand miesiac месяц 月")
DATE = Words("date dt datum fecha data at on time timestamp datetime дата 日期 日付")
DAY_ITSELF = Words("date datum fecha дата 日期 日付")
SIDE_DATE = Words(
    "birth* dob born geburt* naissance nacimiento signup joined since registered updated modified due ship* "
    "deliver* required end *liefer* livraison entrega"
)
CHANGED = Words("update updated modified changed effective from geandert gultig modifie actualizado")
MONTH_NAMES = (
    Words("jan januar january janv janvier ene enero gen gennaio janeiro januari"),
    Words("feb februar february fev fevr fevrier febrero febbraio fevereiro februari"),
    Words("mar mrz marz march mars marzo marco maart mrt"),
    Words("apr april avr avril abr abril aprile"),
    Words("may mai mayo mag maggio maio mei"),
    Words("jun june juni juin junio giu giugno junho"),
    Words("jul july juli juil juillet julio lug luglio julho"),
    Words("aug august aout ago agosto augustus"),
    Words("sep sept september septembre septiembre set settembre setembro"),
    Words("oct okt october oktober octobre octubre ott ottobre out outubro"),
    Words("nov november novembre noviembre novembro"),
    Words("dec dez december dezember decembre dic diciembre dicembre dezembro"),
)

# Places, from the coarsest. A region may lie within a country or span several, so it has no rank.
PLACES = (
    Words("continent kontinent continente"),
    Words("country nation land pays pais paese kraj страна 国家"),
    Words("state province bundesland kanton estado provincia provincie wojewodztwo область 省份"),
    Words("county landkreis departement"),
    Words("city town stadt ort ville commune ciudad cidade citta comune stad plaats miasto город 城市"),
)
REGION = Words("region regione regiao regio territory district gebiet")
POSTCODE = Words("zip postal post plz postleitzahl cp cap cep pocztowy индекс 邮编")

# Columns that make poor levels
CONTACT = Words(
    "address* addr* adress* street strasse direccion indirizzo phone* tel telephone telefon* fax "
    "email mail url website homepage photo* picture image"
)
SECRET = Words("password* passwd pwd passwort secret token salt")
SECRET_NUMBER = Words("ssn cvv cvc")
LANGUAGE = Words(
    "spanish french german chinese arabic hebrew thai japanese turkish italian portuguese russian"
)
SERIAL = Words("q w kw fy t part copy")  # as in sales_Q1, or part-0001
PERIOD_PREFIX = Words("q w wk kw fy h m p week month quarter period woche monat quartal")  # as in Week 7
FOLDER = Words("exports extracts downloads files input* inbox daily")
TABLE_NOISE = Words("dim fact fct tbl table export data sheet raw stg dbo sample")

# Numbers
RATE = Words(
    "rate ratio pct percent* share avg average mean median min max per score rating rank index factor "
    "probability age temp temperatur* humidity pressure speed lat latitude lon lng long longitude altitude "
    "height width depth time *satz *quote prozent* anteil alter note taux pourcent* moyen* tasa porcent* "
    "roi roas ctr cpc cpm cpa aov arpu nps yield percap* expectancy "
    "promedio edad tasso aliquota taxa stawka ставка процент *率"
)
RATE_OR_AMOUNT = Words(
    "discount tax vat margin commission markup rabatt mwst ust remise tva descuento desconto iva sconto "
    "korting btw rabat скидка"
)
DISCOUNT = Words("discount rabatt remise descuento desconto sconto korting rabat скидка")
PRICE = Words(
    "price* msrp srp rrp tarif* *preis prix precio* preco prezzo *prijs cena *pris pu *hinta fiyat* harga "
    "цена 单价 単価 価格 단가"
)
UNIT = Words("unit each standard list unitaire unitario stuck")
TOTAL = Words("total* extended ext subtotal gesamt* summe")
QUANTITY = Words(
    "quantity qty units count pieces pcs volume *menge anzahl stuckzahl quantite qte cantidad unidades "
    "quantita quantidade qtd aantal antal ilosc количество 数量"
)
SALES = Words(
    "sales revenue amount amt turnover total* subtotal *umsatz *betrag erlos summe gesamt* montant ventes ca "
    "importe ventas monto importo valor omzet bedrag kwota wartosc сумма выручка 金额 金額"
)
COST = Words("cost costs cogs *kosten cout costo coste custo koszt")
AMOUNT = Words(
    "profit value paid fee* *charge* freight shipping spend income budget target salary wage* pay "
    "gewinn versand* fracht porto frais envio frete"
)
CURRENCY = Words("currency ccy wahrung devise moneda moeda valuta waluta валюта 币种 通貨")
CURRENCY_SIGNS = {"$": "dollar", "€": "eur", "£": "gbp", "¥": "yen", "₹": "inr"}
CONVERTED = Words(
    "usd eur gbp chf jpy cny cad aud inr brl sek nok dkk pln converted reporting"
)  # of an amount
SHIPPING = Words("shipping freight postage delivery handling versand* fracht porto port envio frete")
CHARGE = Words("shipping freight postage fee* *charge* tip versand* fracht porto *gebuhr frais envio frete")
FLOW = Words("mov* transaction* transfer* order* sale* receipt* issue* adjust* change* *bewegung* mouvement*")
BALANCE = Words(
    "balance stock inventory hand headcount population pop "
    "*bestand saldo solde existencias giacenza остаток 库存"
)
